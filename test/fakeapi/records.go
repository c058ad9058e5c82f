package fakeapi

import (
	"encoding/json"
	"fmt"
	"strconv"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/live/record"
)

// RecordName returns the name in the server of a revision's record.
func RecordName(release string, version int) string {
	return fmt.Sprintf("Secret/sh.helm.release.v1.%s.v%d", release, version)
}

// Record stores a revision as Helm does.
func (s *Server) Record(r *release.Release) *kube.Object {
	stored := kube.Secret.Named(Namespace, RecordName(r.Name, r.Version)[len("Secret/"):]).New()
	stored.SetLabels(map[string]string{"owner": "helm", "name": r.Name, "version": strconv.Itoa(r.Version), "status": r.Info.Status.String()})
	payload, _ := json.Marshal(r)
	_ = record.Pack(stored, payload)
	return s.Put(stored)
}
