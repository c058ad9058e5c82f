package test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	helmrelease "helm.sh/helm/v3/pkg/release"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/test/fakeapi"
)

var recording = flag.Bool("record", false, "record the snapshots of the causes' tests anew")

// snapshotted are the resources that a cause may be in. Those of other releases are left out.
var snapshotted = strings.Fields(`configmaps.v1. events.v1. nodes.v1. persistentvolumeclaims.v1. persistentvolumes.v1. pods.v1. secrets.v1. serviceaccounts.v1.
	services.v1. cronjobs.v1.batch jobs.v1.batch deployments.v1.apps daemonsets.v1.apps replicasets.v1.apps statefulsets.v1.apps
	resourcequotas.v1. externalsecrets.v1.external-secrets.io ingresses.v1.networking.k8s.io storageclasses.v1.storage.k8s.io`)

// recordSnapshot saves the release as it is now, for the quick tests of internal/live/diagnose, if -record asks for that.
func (r *release) recordSnapshot(name string, want []string) {
	if !*recording {
		return
	}
	s := fakeapi.Snapshot{Time: time.Now().UTC().Truncate(time.Second), Want: want}
	for _, resource := range snapshotted {
		gvr, _ := schema.ParseResourceArg(resource)
		list, err := r.Dynamic.Resource(*gvr).List(r.Context(), metav1.ListOptions{})
		if apierrors.IsNotFound(err) { // no test has defined that kind
			continue
		}
		must(r, err)
		for _, o := range list.Items {
			if o.GetNamespace() == r.name || o.GetKind() == "Node" || strings.HasPrefix(o.GetName(), r.name+"-") {
				r.addTo(&s, &o)
			}
		}
	}
	text := strings.NewReplacer(`"namespace":"`+r.name, `"namespace":"demo`, r.name+"/", "demo/", "("+r.name+"_", "(demo_", r.name, "rel").Replace(s.Text())
	file := filepath.Join(root, "internal/live/diagnose/testdata", strings.ReplaceAll(name, " ", "-")+".snapshot")
	must(r, os.WriteFile(file, []byte(text), 0o644))
}

func (r *release) addTo(s *fakeapi.Snapshot, o *unstructured.Unstructured) {
	o.SetManagedFields(nil)
	switch kind := o.GetKind(); {
	case o.GetLabels()["owner"] == "helm":
		revision, err := record.Decode(o)
		must(r, err)
		stored := &helmrelease.Release{Name: revision.Name, Namespace: revision.Namespace, Version: revision.Version, Manifest: revision.Manifest, Hooks: revision.Hooks}
		info := revision.Info
		stored.Info = &helmrelease.Info{Status: info.Status, Description: info.Description, LastDeployed: info.LastDeployed}
		s.Records = append(s.Records, stored)
		return
	case o.GetName() == "kube-root-ca.crt", o.GetName() == "default", kind == "Event" && o.Object["type"] != "Warning":
		return
	case kind == "Node":
		delete(o.Object, "status")
	case kind == "Pod":
		for _, c := range kube.Containers(kube.As[core.Pod](o)) {
			logs := fmt.Sprintf("kubectl -n $REL logs %s -c %s --tail 40", o.GetName(), c.Name)
			if text := r.try(logs+" | grep -v '^unable to retrieve' || "+logs+" --previous", "").stdout; text != "" {
				s.Logs = append(s.Logs, fakeapi.ContainerLog{Of: o.GetName() + "/" + c.Name, Text: text})
			}
		}
	}
	s.Objects = append(s.Objects, o)
}
