package test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// In these stories a release must end no worse than under plain Helm. Each runs with plain Helm too, as its control.
// Those that need containers are in parity_node_test.go.

func (r *release) useParityCase(name string) { r.useCase("parity/" + name) }

func (r *release) isPlain() bool { return r.prefix == "" }

// atomic returns this Helm's flag for undoing a failure.
func (r *release) atomic() string {
	if r.is("4") {
		return " --rollback-on-failure"
	}
	return " --atomic"
}

// has reports whether the release's namespace has an object.
func (r *release) has(object string) bool {
	r.Helper()
	return r.run("kubectl -n $REL get --ignore-not-found -o name "+object) != ""
}

func TestAKeptClaimWithAliasedAnnotationsIsKept(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.useParityCase("alias-loses-keep")
		if r.is("4.2") && r.isPlain() {
			r.expect(1, r.command("install"+with), "")
			equal(r, "a claim after the post-renderer's refusal", r.has("pvc/data"), false)
			contains(r, r.onTerminal(r.command("install"+with)+" || true"), "annotations: {<<: *NAME}")
			r.run("cp -r chart cured; sed -i 's/annotations: \\*keep/annotations: {<<: *keep}/' cured/templates/all.yaml")
			contains(r, r.run("helm template $REL cured"+with), "annotations: {")
		}
		r.helm("install")
		r.helm("uninstall")
		equal(r, "the claim's deletion", r.get("pvc/data", ".metadata.deletionTimestamp"), "")
	})
}

func TestHelm3BehindWrappersLeavesNothing(t *testing.T) {
	beside(t, "3", " --post-renderer ./wrap", func(r *release, flags string) string {
		r.useParityCase("annotate-behind-wrapper")
		r.write("wrap", "#!/bin/bash\norder(){ timeout 60 hookorder; true; }; out=$(cat | order); echo \"$out\"\n")
		r.helm("install" + flags)
		r.helm("uninstall")
		return r.run("kubectl -n $REL get --ignore-not-found -o name sa/app clusterrole/$REL-app clusterrolebinding/$REL-app")
	})
}

func TestAProgramBuiltWithHelmGetsNoAnnotations(t *testing.T) {
	onHelm(t, "3", func(r *release) {
		// As a plugin's parent, a renamed Helm is a host that has no --post-renderer among its arguments.
		r.write("helm/plugins/pipe/plugin.yaml", "{name: pipe, version: 1.0.0, command: hookorder}")
		const account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}\n"
		lacks(r, r.pipe(account, "cp $(command -v helm) deployer; ./deployer pipe"), "helm.sh/hook")
		contains(r, r.pipe(account, "hookorder"), "helm.sh/hook")
	})
}

func TestCopiesGiveWayBeforeTheRecordIsTooLarge(t *testing.T) {
	beside(t, "4.2", with, func(r *release, flags string) string {
		r.useParityCase("copies-pass-record-limit")
		r.helm("install" + flags)
		r.helm("upgrade" + flags)
		return r.statuses()
	})
}

func TestARepositorysPasswordReachesNoOtherHost(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.run("mkdir served; helm package charts/testchart -d served")
		files := http.FileServer(http.Dir(r.home + "/served"))
		var downloads, logins atomic.Int32
		other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if downloads.Add(1); request.Header.Get("Authorization") != "" {
				logins.Add(1)
			}
			files.ServeHTTP(w, request)
		}))
		defer other.Close()
		repository := httptest.NewServer(files)
		defer repository.Close()
		r.run("helm repo index served --url " + other.URL)
		r.chart = "testchart --repo " + repository.URL + " --username me --password made-up"
		r.helm("install")
		r.run("hookorder check testchart --repo " + strings.Replace(repository.URL, "//", "//me:made-up@", 1))
		if downloads.Load() < 2 || logins.Load() > 0 {
			r.Errorf("the other host got a login with %d of %d downloads", logins.Load(), downloads.Load())
		}
	})
}

func TestAFolderBesideARepositoryCountsAsForHelm(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		host := r.serveChart()
		r.useManifests("{apiVersion: v1, kind: ConfigMap, metadata: {name: rel-local} }")
		r.run("mv chart testchart")
		r.chart = "testchart --repo http://" + host
		names := func(program string) string {
			return r.run(program + r.command("install --dry-run") + " | grep -o 'kind: [A-Za-z]*' | sort")
		}
		equal(r, "what would be installed", names("hookorder "), names(""))
	})
}

// usersPostRenderer installs a script as one, and returns what this Helm's --post-renderer calls it.
func (r *release) usersPostRenderer(script string) string {
	const path = "helm/plugins/mine/run"
	r.write(path, script)
	if !r.is("4") {
		return path
	}
	r.write("helm/plugins/mine/plugin.yaml", "{apiVersion: v1, type: postrenderer/v1, name: mine, version: 1.0.0, "+
		"runtime: subprocess, runtimeConfig: {platformCommand: [command: $HELM_PLUGIN_DIR/run]}}")
	return "mine"
}

func TestWhatTheUsersPostRendererPrintsIsMasked(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests("{apiVersion: v1, kind: Secret, metadata: {name: rel-s}, stringData: {a: made-up-value} }")
		theirs := r.usersPostRenderer("#!/bin/sh\necho cannot read >&2; cat >&2; exit 1\n")
		r.early()
		said := r.helmFails("install --post-renderer " + theirs)
		contains(r, said, "cannot read", "***")
		lacks(r, said, "made-up-value")
	})
}

func TestAFailedRevisionIsNeverRolledBackTo(t *testing.T) {
	withAndWithout(t, "--fix wait-deadlock", func(r *release) {
		r.useParityCase("wd-superseded")
		r.helmFails("install --wait --timeout 2s")
		for range 2 {
			r.helmFails("upgrade --set data=1 --timeout 2s" + r.atomic())
		}
		equal(r, "revisions", r.statuses(), "failed failed failed")
		equal(r, "the claim's deletion", r.get("pvc/data", ".metadata.deletionTimestamp"), "")
	})
}

func TestNoOneWaitsForAPausedDeployment(t *testing.T) {
	withAndWithout(t, "--fix wait-deadlock", func(r *release) {
		r.useParityCase("wd-paused")
		r.helm("install --timeout 40s" + r.atomic())
		equal(r, "revisions", r.statuses(), "deployed")
	})
}

func TestOnlyHelm4WaitsForAResourceThatIsNotReady(t *testing.T) {
	withAndWithout(t, "--fix wait-deadlock", func(r *release) {
		r.define(crd("parity.example", "Gadget", "gadgets", "Namespaced"))
		r.useManifests(`{apiVersion: parity.example/v1, kind: Gadget, metadata: {name: g}, status: {conditions: [{type: Ready, status: "False"}]} }`)
		r.try(r.command("install --wait --timeout 4s"), "")
		equal(r, "revisions", r.statuses(), map[bool]string{true: "failed", false: "deployed"}[r.is("4")])
	})
}

func TestAZeroTimeoutMeansWhatItDoesToHelm(t *testing.T) {
	withAndWithout(t, "--fix wait-deadlock", func(r *release) {
		r.useParityCase("new-namespace")
		start := time.Now()
		r.helmFails("install --wait --timeout 0")
		equal(r, "revisions", r.statuses(), "failed")
		if r.is("4.2") && time.Since(start) < 30*time.Second {
			r.Errorf("it gave up after %s", time.Since(start))
		}
	})
}

func TestAPostDeleteHookRunsBesideATerminatingSecret(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*release){
		"the chart's finalizer": func(r *release) { r.helm("install") },
		"a controller's": func(r *release) {
			r.run("sed -i 's/, finalizers: [^}]*//' chart/templates/all.yaml")
			r.helm("install")
			r.run(`kubectl -n $REL patch secret creds -p '{"metadata": {"finalizers": ["example.com/in-use"]}}'`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithout(t, "", func(r *release) {
				r.useParityCase("post-delete-finalizer")
				prepare(r)
				r.helm("uninstall --timeout 40s")
				equal(r, "runs of the Job", len(r.Kubelet.Runs(r.name, "cleanup")), 1)
			})
		})
	}
}

func TestAnUninstallOutlivesItsOwnNamespace(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.skipOn("3.9", "this Helm has no --take-ownership")
		r.useParityCase("own-namespace")
		r.helm("install --take-ownership")
		ended := r.try(r.command("uninstall --wait")+` &
			sleep 15; kill -0 $!
			kubectl -n $REL patch configmap conf --type merge -p '{"metadata": {"finalizers": null}}'
			wait $!`, "")
		// Helm's record has gone with the namespace, and it says so.
		contains(r, ended.stdout, "configmap/conf patched")
		lacks(r, ended.stderr, "another run")
		if ended.status > 1 {
			r.Errorf("exit status %d: %s", ended.status, ended.stderr)
		}
	})
}

func TestUnlockingDoesNotSwellARecord(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		// Text like this packs worse at any other level than Helm's.
		r.useManifests(readCase(r, "parity/new-namespace") + `{{ range $i := until (int .Values.n) }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: c{{ $i }}}, data: {v: "{{ range $j := until 1500 }}{{ mod (mul (add $j $i) (add $j 7) (add $i 3)) 1009 }} {{ end }}"} }
{{ end }}`)
		size := func() (bytes int) {
			_, err := fmt.Sscan(r.run("kubectl -n $REL get secrets -l owner=helm -o jsonpath='{.items[0].data.release}' | base64 -d | wc -c"), &bytes)
			must(r, err)
			return bytes
		}
		r.killDuring("install --set n=20 --wait", untilThereIs("pvc/never"))
		helms := size()
		r.run("hookorder unlock $REL -n $REL")
		equal(r, "revisions", r.statuses(), "failed")
		// So a record fits unless it was within the length of our description of the limit.
		if ours := size(); ours > helms+64 {
			r.Errorf("Helm stored %d bytes, and hookorder %d", helms, ours)
		}
	})
}

// rollsBack checks that a bad upgrade of atomic-lost is undone.
func (r *release) rollsBack() (stderr string) {
	r.Helper()
	stderr = r.helmFails("upgrade --set v=bad,bad=1 --timeout 3s" + r.atomic())
	equal(r, "what is live", r.run("kubectl --kubeconfig "+r.Kubeconfig+" -n $REL get configmap conf -o jsonpath='{.data.v}'"), "good")
	return stderr
}

func TestAFailedUpgradeIsRolledBackWhateverWeCanRead(t *testing.T) {
	t.Parallel()
	isList := func(request *http.Request) bool { return strings.HasSuffix(request.URL.Path, "/secrets") }
	for name, hinder := range map[string]func(*release){
		"the first list fails": func(r *release) {
			var lists atomic.Int32
			r.refuse(http.StatusUnauthorized, func(request *http.Request) bool { return isList(request) && lists.Add(1) == 1 })
		},
		"every later list fails": func(r *release) {
			var lists atomic.Int32
			r.refuse(http.StatusUnauthorized, func(request *http.Request) bool { return isList(request) && lists.Add(1) > 1 })
		},
		"a script chooses the cluster": func(r *release) {
			r.write("own/helm", fmt.Sprintf("#!/bin/sh\nexec %s/helm --kubeconfig %s \"$@\"\n", binDir(r.helmName), r.Kubeconfig))
			r.env = append(r.env, "KUBECONFIG=/dev/null", "PATH="+r.home+"/own:"+strings.TrimSpace(r.run("echo $PATH")))
		},
	} {
		t.Run(name, func(t *testing.T) {
			withAndWithout(t, "--fail-fast", func(r *release) {
				r.useParityCase("atomic-lost")
				r.helm("install --set v=good")
				hinder(r)
				said := r.rollsBack()
				equal(r, "whether --fail-fast is off", strings.Contains(said, "--fail-fast is off"), !r.isPlain() && name == "the first list fails")
			})
		})
	}
}

func TestOurUndoAsksWhatHelmsDoes(t *testing.T) {
	beside(t, "", "hookorder --fail-fast ", func(r *release, prefix string) string {
		r.useManifests(readCase(r, "parity/atomic-lost") + `
---
{apiVersion: v1, kind: Secret, metadata: {name: slow, finalizers: [example.com/slow]} }`)
		r.prefix = prefix
		said := r.helmFails("install --set bad=1 --timeout 3s" + r.atomic())
		waited := strings.Contains(said, "still exists") // for the deletion of the Secret
		r.run(`kubectl -n $REL patch secret slow --type merge -p '{"metadata": {"finalizers": null}}'; kubectl -n $REL wait --for delete pvc/never`)
		r.helm("install --set v=good")
		r.rollsBack()
		var writes []string
		all, err := r.Writes()
		must(r, err)
		for _, w := range all {
			if w.Namespace == r.name && strings.HasPrefix(w.Agent, "Helm") {
				writes = append(writes, w.Verb+" "+w.Resource+"/"+strings.ReplaceAll(w.Name, r.name, "rel"))
			}
		}
		slices.Sort(writes) // Helm writes some objects side by side
		return fmt.Sprint(waited, r.statuses(), strings.Join(slices.Compact(writes), "\n"))
	})
}

func TestARunWhoseWritesAreSlowIsNotTakenOver(t *testing.T) {
	t.Parallel()
	for name, prefix := range map[string]string{"plain": "", "hookorder": "hookorder --fix pending-release "} {
		t.Run(name, func(t *testing.T) {
			onHelm(t, "3.19", func(r *release) {
				r.useParityCase("slow-writes")
				r.prefix = prefix
				r.helm("install --set v=1")
				r.intercept(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
					if _, err := os.Stat(r.home + "/slow"); err == nil && request.Method != http.MethodGet {
						body, _ := io.ReadAll(request.Body)
						request.Body = io.NopCloser(bytes.NewReader(body))
						time.Sleep(4 * time.Second)
					}
					server.ServeHTTP(w, request)
				})
				r.run(r.command("upgrade --set v=2,lb=1 --wait") + " &\n" + untilThereIs("service/lb") + "; sleep 2; touch slow\n" +
					"if " + r.command("upgrade --set v=3") + `; then exit 9; fi
					rm slow
					kubectl -n $REL patch service lb --subresource status -p '{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}'
					wait $!`)
				equal(r, "revisions", r.statuses(), "superseded deployed")
			})
		})
	}
}

func TestUnlockSparesALiveRunThatItCannotSeeWell(t *testing.T) {
	t.Parallel()
	for method, status := range map[string]int{http.MethodPost: http.StatusForbidden, http.MethodGet: http.StatusServiceUnavailable} {
		t.Run(method, func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				r.useParityCase("new-namespace")
				r.early()
				r.refuse(status, func(request *http.Request) bool {
					return request.Method == method && strings.Contains(request.URL.Path, "/leases")
				})
				out := r.run("KUBECONFIG=" + r.Kubeconfig + " " + r.command("install --wait") + " >log 2>&1 &\n" + untilThereIs("pvc/never") + `
					hookorder unlock $REL -n $REL 2>&1 || echo status $?
					helm status $REL -n $REL; kill $!; ! wait $!`)
				contains(r, out, "another run is at work", "status 1", "STATUS: pending-install")
			})
		})
	}
}

func TestAnInstallThatCreatedItsNamespaceIsTakenOver(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useParityCase("new-namespace")
		r.run("kubectl delete namespace $REL")
		r.early("--fix pending-release")
		r.killDuring("install --create-namespace --wait", untilThereIs("pvc/never")+"; sleep 1")
		r.helm("upgrade --install")
		equal(r, "revisions", r.statuses(), "superseded deployed")
	})
}

func TestFailingFastEndsAsATimeoutDoes(t *testing.T) {
	withAndWithout(t, "--fail-fast=1s", func(r *release) {
		r.useParityCase("ff-exit-status")
		timeout := map[bool]string{true: " --timeout 3s"}[r.isPlain()]
		equal(r, "stdout", r.expect(1, r.command("install --wait -o json"+timeout), "").stdout, "")
		r.helm("upgrade")
		equal(r, "stdout of a rollback", r.expect(1, r.command("rollback 1 --wait"+timeout), "").stdout, "")
		equal(r, "revisions", r.statuses(), "superseded deployed failed")
	})
}

func TestARollbackThatTimesOutIsExplained(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useParityCase("ff-exit-status")
		r.helm("install")
		r.helm("upgrade")
		r.early()
		said := r.helmFails("rollback 1 --wait --timeout 8s")
		contains(r, said[strings.LastIndex(said, "Error:"):], "Deployment/app cannot start")
		contains(r, said, `serviceaccount "missing" not found`)
		contains(r, r.why(1, ""), "Deployment/app cannot start")
	})
}

func TestACredentialPluginRunsOnce(t *testing.T) {
	withAndWithout(t, "", func(r *release) {
		r.skipOn("3.9", "of several kubeconfigs, this Helm lets the last one win")
		r.run(`token=$(kubectl config view --raw -o jsonpath='{.users[0].user.token}')
			echo '{"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": "'$token'"}}' > credential
			cp $KUBECONFIG mine
			kubectl --kubeconfig mine config unset users.test.token
			kubectl --kubeconfig mine config set-credentials test --exec-command $PWD/cloud/sign-in --exec-arg once --exec-env FOLDER=$PWD \
				--exec-api-version client.authentication.k8s.io/v1 --exec-interactive-mode Never`)
		r.write("cloud/sign-in", "#!/bin/sh\necho $1 >> $FOLDER/logins; cat $FOLDER/credential\n")
		values := map[bool]string{false: earlyMigration}[r.isPlain()]
		for _, script := range []string{r.command("install --kubeconfig mine" + values), "KUBECONFIG=mine " + r.command("uninstall")} {
			r.run(": > logins; " + script)
			equal(r, "logins for "+script, r.run("cat logins"), "once\n")
		}
	})
}

func TestAPrintedCommandRunsAsTheSameUser(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useParityCase("new-namespace")
		r.killDuring("install --wait", untilThereIs("pvc/never"))
		r.run("cp $KUBECONFIG mine; kubectl --kubeconfig mine config unset current-context")
		r.early()
		said := r.expect(1, "KUBECONFIG=mine HELM_KUBECONTEXT=test "+r.command("upgrade --kube-as-user ci --kube-as-group system:masters"), "").stderr
		unlock := regexp.MustCompile("`(hookorder unlock .*?)`").FindStringSubmatch(said)[1]
		contains(r, unlock, "--kube-context test", "--kube-as-user ci")
		r.run("KUBECONFIG=mine " + unlock)
		equal(r, "revisions", r.statuses(), "failed")
		contains(r, r.expect(1, "KUBECONFIG=mine "+strings.Replace(unlock, "unlock", "why", 1), "").stdout, "is failed")
	})
}

func TestARollbackWarnsOfAJobThatRunsAgain(t *testing.T) {
	onEachHelmEarly(t, func(r *release) {
		r.useManifests(workload("Job", "seed", "", "", "", "{{ .Values.v }}"))
		r.early("--fix immutable-job")
		r.helm("install --set v=1")
		r.helm("upgrade --set v=2")
		contains(r, r.expect(0, r.command("rollback 1"), "").stderr, "It runs again")
	})
}
