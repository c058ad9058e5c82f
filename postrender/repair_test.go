package postrender

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"testing"
)

func TestChanges(t *testing.T) {
	helm4, unknownOwner := demo(TargetHelm4), Options{Target: TargetHelm4}
	clientSide := Options{Target: TargetHelm4, Release: "rel", Namespace: "demo", ClientSide: true}
	for name, c := range map[string]struct {
		options Options
		in      doc
		want    string
	}{
		"unknown owner":       {unknownOwner, earlyJob + accountA, "ServiceAccount/a: temporary copy: pre-install hook, weight -10"},
		"kept":                {unknownOwner, earlyJob + accountA.with(keep), "ServiceAccount/a: lasting copy: pre-install hook, weight -10"},
		"outlived":            {unknownOwner, appA.at("pre-install") + accountA, "ServiceAccount/a: lasting copy: pre-install hook, weight -10"},
		"kept, client-side":   {clientSide, earlyJob + accountA.with(keep) + roleR, ""},
		"below a light pod":   {helm4, earlyJob.weight(-100) + accountA, "ServiceAccount/a: lasting copy: pre-install hook, weight -110"},
		"after the hooks":     {helm4, obj("Job/j").at("pre-install").weight(5) + roleR, "Role/r: lasting copy: pre-install hook, weight 15"},
		"pull secrets":        {helm4, earlyJob + obj("ServiceAccount/a", "imagePullSecrets: [name: x]"), "ServiceAccount/a: temporary copy: pre-install hook, weight -10"},
		"aggregated":          {helm4, obj("ClusterRole/r", "aggregationRule: {}") + bind("RoleBinding/b", "ClusterRole/r", subjectA), ""},
		"own namespace":       {helm4, obj("Namespace/own") + accountA.meta("namespace: own"), ""},
		"skipped":             {helm4, earlyJob + accountA.with(skip), ""},
		"another event":       {helm4, earlyJob + accountA.at("post-install"), ""},
		"left over":           {helm4, pod("Job/j", readsS).at("post-upgrade") + secretS.at("pre-install"), ""},
		"an order that works": {helm4, earlyJob + accountA.at("pre-install"), ""},
		"annotate, a twin":    {demo(TargetAnnotate), accountA + accountA.at("post-delete"), ""},
		"aggregated, and needed": {
			helm4, earlyJob + accountA + bind("RoleBinding/b", "ClusterRole/all", subjectA) +
				obj("ClusterRole/all", "aggregationRule: {clusterRoleSelectors: [{}]}") + obj("ClusterRole/part"),
			`ClusterRole/all: temporary copy: pre-install hook, weight -29
			ClusterRole/part: lasting copy: pre-install hook, weight -30
			RoleBinding/b: temporary copy: pre-install hook, weight -20
			ServiceAccount/a: lasting copy: pre-install hook, weight -10`,
		},
		"marketplace": {
			demo(TargetMarketplace), obj("Job/z").at("pre-install").weight(-1) + earlyJob + accountA + appA + obj("Job/p").at("post-install") + obj("Job/x").at("pre-delete"),
			`Job/z: stage 1
			Job/j: stage 2
			ServiceAccount/a: stage 2
			Deployment/d: stage 100
			Job/p: stage 101
			Job/x: a pre-delete hook does not run at install`,
		},
		"account names": {
			demo(TargetOrder, "default-account"), pod("Deployment/a", "x: y") + pod("Job/a", "x: y") + accountA + pod("Job/''", "x: y").meta("generateName: G.-"),
			`ServiceAccount/a-deployment: new, instead of default
			ServiceAccount/a-job: new, instead of default
			ServiceAccount/g: new, instead of default`,
		},
		"a Module's accounts": {
			demo(TargetOrder, "default-account"), obj("Module/m", "spec: {moduleLoader: {x: y}, devicePlugin: {x: y}}") + obj("Module/half", "spec: {moduleLoader: {x: y}}"),
			`ServiceAccount/m-module-loader: new, instead of default
			ServiceAccount/m-device-plugin: new, instead of default
			ServiceAccount/half-module-loader: new, instead of default`,
		},
		"finalizers only for workloads": {
			demo(TargetOrder, "finalizers=things.x.io"), appA + bindingB + obj("Role/r", controller+"]") + obj("Role/editor", controller+"]"),
			"Role/r: may update things/finalizers",
		},
	} {
		t.Run(name, func(t *testing.T) {
			equal(t, "changes", strings.Join(changed(render(t, c.options, string(c.in))), "\n\t\t\t"), c.want)
		})
	}
}

func TestRefusals(t *testing.T) {
	deployer := func(target Target) Options { return Options{Target: target, Deployers: []string{"j"}} }
	for want, c := range map[string]struct {
		options Options
		in      doc
	}{
		"the release's Jobs are k":                      {deployer(TargetHelm4), obj("Job/k")},
		"--deployer needs hooks":                        {deployer(TargetOrder), obj("Job/j")},
		"a Deployment never finishes":                   {demo(TargetHelm4), appA.with(`hookorder/deployer: "true"`)},
		"it needs PersistentVolumeClaim/c":              {deployer(TargetHelm4), pod("Job/j", "volumes: [persistentVolumeClaim: {claimName: c}]") + obj("PersistentVolumeClaim/c")},
		"hookorder/stage must be an integer":            {demo(TargetMarketplace), accountA.with("hookorder/stage: x")},
		`target "helm5" is not one of`:                  {demo("helm5"), accountA},
		"write finalizers=RESOURCE.GROUP":               {demo("", "finalizers=*.x"), accountA},
		`rule "late" is not one of`:                     {Options{Ignore: []Ignore{{Rule: "late"}}}, accountA},
		"late-dependency: Job/j runs at pre-install as": {Options{FailOn: SeverityError}, earlyJob + accountA},
	} {
		if _, err := (Renderer{c.options}).Render(strings.NewReader(string(c.in))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestWrappersKeepEachItemsBytes(t *testing.T) {
	const (
		workload = "# runs\n- {apiVersion: apps/v1, kind: Deployment, metadata: {name: d}}\n"
		account  = "# is\n- apiVersion: v1 # core\n  kind:   ServiceAccount\n  metadata: {name: 'a'}\n"
	)
	for typ, path := range map[string]string{
		"work.open-cluster-management.io/v1 ManifestWork":           "spec workload manifests",
		"work.open-cluster-management.io/v1 ManifestWorkReplicaSet": "spec manifestWorkTemplate workload manifests",
		"addon.open-cluster-management.io/v1 AddOnTemplate":         "spec agentSpec workload manifests",
		"hive.openshift.io/v1 SyncSet":                              "spec resources",
		"hive.openshift.io/v1 SelectorSyncSet":                      "spec resources",
		"template.openshift.io/v1 Template":                         "objects",
	} {
		wrap := func(items string) string {
			text, indent := "apiVersion: "+strings.Replace(typ, " ", "\nkind: ", 1)+"\nmetadata:\n  annotations: {hookorder/stage: \"1\"}\n", ""
			for key := range strings.FieldsSeq(path) {
				text, indent = text+indent+key+":\n", indent+"  "
			}
			for line := range strings.Lines(items) {
				text += indent + line
			}
			return text
		}
		for _, target := range targets {
			equal(t, typ, render(t, demo(target), wrap(workload+account)).Manifests(), wrap(account+workload))
		}
		shared := wrap("- {apiVersion: &v v1, kind: Pod}\n- {apiVersion: *v, kind: Secret}\n")
		equal(t, "items that share anchors", render(t, Options{}, shared).Manifests(), shared)
	}
}

func TestACopyThatNoListCanHoldSplitsTheList(t *testing.T) {
	in := obj("RoleBinding/odd", "roleRef: {kind: Role, name: r0}")
	for i := range 9 {
		in += obj(fmt.Sprint("Role/r", i)) + obj(fmt.Sprint("ServiceAccount/a", i))
	}
	out := render(t, demo(TargetHelm4), string(in)).Manifests()
	var got []string
	for document := range strings.SplitSeq(out, "\n---") {
		if weight := regexp.MustCompile(`(?m)^    helm.sh/hook-weight: (.*)`).FindStringSubmatch(document); weight != nil {
			got = append(got, regexp.MustCompile(`(?m)^  name: (.*)`).FindStringSubmatch(document)[1]+" "+weight[1])
		}
	}
	equal(t, "hooks", got, []string{`odd "-20"`, `hookorder-copies "-30"`, `hookorder-copies-2 "-10"`})
}

func TestItemsOfAListAreRepaired(t *testing.T) {
	in := string(earlyJob + obj("List/l", "items:", "- {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}"))
	for _, target := range []Target{TargetAnnotate, TargetHelm4, TargetMarketplace} {
		equal(t, string(target), found(render(t, demo(target), in), "late-dependency"), nil)
	}
	equal(t, "unrepaired", found(judge(t, demo(""), in)), []string{"late-dependency Job/j"})
}

func TestTheDefaultScopeLeavesRoomInHelmsRecord(t *testing.T) {
	var roles strings.Builder
	for i := range 20 {
		var names []string
		for j := range 130 {
			names = append(names, fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i, j))))
		}
		roles.WriteString(string(obj(fmt.Sprint("Role/r", i), "rules: [resourceNames: ["+strings.Join(names, ", ")+"]]")))
	}
	for scope, copied := range map[string]int{"": 0, ScopeAll: 20} {
		options := demo(TargetHelm4)
		options.Scope = scope
		result, err := Renderer{Options: options}.Render(strings.NewReader(roles.String()))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "copies with the scope "+scope, len(result.Changes), copied)
		equal(t, "warnings", len(result.Warnings) > 0, copied == 0)
	}
}
