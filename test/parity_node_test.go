package test

import (
	"net/http"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// A deployer is who runs Helm's commands.
type deployer string

const (
	plainHelm deployer = "plain"
	standIn   deployer = "hookorder"
)

// parityTests are the stories of parity_test.go that need containers. With plain Helm, each is its own control.
func parityTests(by deployer) map[string]func(*release) {
	const ciLine = "--fail-fast --fix pending-release,stuck-hook"
	tests := map[string]func(*release){}
	for name, story := range map[string]struct {
		flags string
		play  func(*release)
	}{
		"add-event-deletes-user-secret": {"", usersSecretHasAHooksName},
		"sweep-user-secret":             {"", usersSecretReplacesTheCharts},
		"retry-early-binding":           {"", retryBindsAnotherRole},
		"log-prints-credentials":        {"", printsNoneOf("Zq7x9", "madeUpUrlPass", "madeUpEnvPass", "made-up-long")},
		"mask":                          {"", printsNoneOf("dor-horse", "AAAA", "BBBB", "CCCC", "FFFF", "GGGG", "HHHH")},
		"mask-filled-later":             {"", secretIsFilledInLater},
		"stdin-values-left":             {"", pipedValuesReachNoDisk},
		"stuck-hook-other-release":      {"--fix stuck-hook", anotherReleaseHasTheJob},
		"ci-line-hung-hook":             {ciLine, hungHookIsReplaced},
		"ff-db-restart":                 {ciLine, installs("--atomic --timeout 300s")},
		"ff-quota":                      {"--fail-fast=10s", oldPodFreesTheQuota},
		"ff-helm3-lenient":              {"--fail-fast=5s", helm3AcceptsAPodLess},
		"atomic-signal":                 {"--fail-fast", signalDuringTheRollback},
		"wd-ttl-job":                    {"--fix wait-deadlock", installs("--atomic --wait-for-jobs --timeout 100s")},
		"ordinary-job-fails":            {"--fix wait-deadlock", ordinaryJobFails},
		"early-db-hook-secret":          {"--fix early-database", hookMakesTheDatabasesSecret},
	} {
		tests[name+", "+string(by)] = func(r *release) {
			r.useParityCase(name)
			r.prefix = ""
			if by == standIn {
				r.early(story.flags)
			}
			story.play(r)
		}
	}
	return tests
}

// byPostRenderer returns the same chart as another release, for Helm 4's other route.
func (r *release) byPostRenderer() *release {
	other := newRelease(r.TB, r.helmName)
	if other.chart != r.chart {
		other.useManifests(readFile(r, r.home, "chart/templates/all.yaml"))
	}
	return other
}

// onEachRoute plays a story as the release stands and, on Helm 4, also with the post-renderer's flag.
func (r *release) onEachRoute(story func(r *release, flags string)) {
	story(r, "")
	if r.is("4") && !r.isPlain() {
		story(r.byPostRenderer(), with)
	}
}

func (r *release) password(secret string) string {
	return r.run("kubectl -n $REL get secret " + secret + " -o jsonpath='{.data.password}' | base64 -d")
}

func installs(flags string) func(*release) {
	return func(r *release) {
		r.helm("install " + flags)
		equal(r, "revisions", r.statuses(), "deployed")
	}
}

func usersSecretHasAHooksName(r *release) {
	r.onEachRoute(func(r *release, flags string) {
		r.run("kubectl -n $REL create secret generic creds --from-literal password=users-own-value")
		for _, verb := range []string{"install", "upgrade"} {
			r.helm(verb + flags)
			equal(r, "the Job's log", r.run("kubectl -n $REL logs job/migrate"), "got users-own-value\n")
			equal(r, "the Secret after "+verb, r.password("creds"), "users-own-value")
		}
	})
}

func usersSecretReplacesTheCharts(r *release) {
	r.helmFails("install --timeout 20s")
	r.run("kubectl -n $REL create secret generic db-admin --from-literal password=the-real-one --dry-run=client -o yaml | kubectl -n $REL apply -f -")
	r.helmFails("install --replace --timeout 20s") // which would overwrite it
	equal(r, "the Secret after a refused retry", r.password("db-admin"), "the-real-one")
	r.helm("install --replace --set existingSecret=db-admin")
	equal(r, "the Secret", r.password("db-admin"), "the-real-one")
}

func retryBindsAnotherRole(r *release) {
	r.onEachRoute(func(r *release, flags string) {
		r.helmFails("upgrade --install --set code=1" + flags)
		r.helm("upgrade --install --set role=view" + flags)
		equal(r, "the role", r.run("kubectl -n $REL get rolebindings -o jsonpath='{.items[*].roleRef.name}'"), "view")
		r.helm("uninstall")

		r.helmFails("install --set code=1" + flags)
		said := r.expect(0, r.command("install --replace --set noRbac=1"+flags), "").stderr
		if !r.isPlain() {
			r.run(r.printed(said, "kubectl delete rolebinding "))
		}
		r.helm("uninstall")
		equal(r, "bindings", r.run("kubectl -n $REL get rolebindings -o name"), "")
	})
}

func printsNoneOf(values ...string) func(*release) {
	return func(r *release) {
		r.lacksInAllThatIsSaid(r.helmFails("install"), values...)
	}
}

func (r *release) lacksInAllThatIsSaid(deploy string, values ...string) {
	r.Helper()
	if r.isPlain() {
		lacks(r, deploy, values...)
		return
	}
	for _, said := range []string{deploy, r.why(1, ""), r.why(1, "--format json")} {
		contains(r, said, "***")
		lacks(r, said, values...)
	}
}

func secretIsFilledInLater(r *release) {
	said := r.run(r.command("install") + ` 2>&1 &
		until kubectl -n $REL get pods | grep Error >/dev/null; do sleep 0.3; done; sleep 3
		kubectl -n $REL patch secret creds -p '{"stringData": {"token": "came-late-token"}}'
		! wait $!`)
	r.lacksInAllThatIsSaid(said, "came-late-token")
}

func pipedValuesReachNoDisk(r *release) {
	r.run("set -m; " + r.command("install -f - -f <(echo 'other: madeUpPipePass')") + ` < <(echo 'password: madeUpStdinPass') >/dev/null 2>&1 &
		` + untilThereIs("job/migrate") + "\nkill -KILL -- -$!; ! wait $!")
	equal(r, "files with the values", r.run("grep -rls --devices=skip madeUp $TMPDIR $HOME || true"), "")
}

func anotherReleaseHasTheJob(r *release) {
	r.skipOn("4", "Helm 4 applies a hook over one of its name")
	// This release's hook starts within a second of the other's, and finds that.
	r.run(r.prefix + "helm install other chart -n $REL --set code=1 >/dev/null 2>&1 &\n" + untilThereIs("job/db-migrate") +
		"\nif " + r.command("install --set code=1") + "; then exit 9; fi; ! wait $!")
	r.helmFails("upgrade --install")
	equal(r, "whose the Job is", r.get("job/db-migrate", `.metadata.labels.app\.kubernetes\.io/instance`), "other")
}

func hungHookIsReplaced(r *release) {
	r.helm("install")
	r.run(r.command("upgrade --set host=typo") + ` >/dev/null 2>&1 &
		until kubectl -n $REL get pods -o jsonpath='{..initContainerStatuses[0].state}' | grep running; do sleep 0.3; done
		kill $!; ! wait $!`)
	lacks(r, r.expect(0, r.command("upgrade --set host=db --timeout 100s"), "").stderr, "waiting for")
}

func (r *release) limitPods(count string) {
	r.run("kubectl -n $REL create quota small --hard pods=" + count + "; kubectl -n $REL wait quota/small --for jsonpath='{.status.used.pods}'=0")
}

func oldPodFreesTheQuota(r *release) {
	r.limitPods("2")
	r.helm("install --set v=1,grace=25 --wait")
	r.helm("upgrade --set v=2,grace=1 --wait")
}

func helm3AcceptsAPodLess(r *release) {
	r.skipOn("4", "Helm 4 wants every pod")
	r.limitPods("1")
	r.run(r.command("install --atomic") + ` &
		` + untilThereIs("service/lb") + `; sleep 30
		kubectl -n $REL patch service lb --subresource status -p '{"status": {"loadBalancer": {"ingress": [{"ip": "192.0.2.1"}]}}}'
		wait $!`)
}

func signalDuringTheRollback(r *release) {
	r.helm("install --set v=good")
	// As from a terminal, the signal goes to the whole job.
	r.run("set -m; " + r.command("upgrade --set v=bad,bad=1 --timeout 40s"+r.atomic()) + " >log 2>&1 &\n" +
		untilThereIs("job/down") + "\nkill -TERM -- -$!; ! wait $!")
	equal(r, "what is live", r.get("configmap/conf", ".data.v"), "good")
}

func ordinaryJobFails(r *release) {
	r.try(r.command("install --wait --timeout 100s"), "")
	equal(r, "revisions", r.statuses(), map[bool]string{true: "failed", false: "deployed"}[r.is("4")])
}

func hookMakesTheDatabasesSecret(r *release) {
	said := r.run(r.command("install --timeout 100s") + ` 2>&1 &
		` + untilThereIs("job/make-secret") + `
		kubectl -n $REL create secret generic made --from-literal password=made-up
		wait $!`)
	lacks(r, said, "gave up waiting")
}

func applyOutlastsAnOutage(r *release) {
	r.skipOn("4", "Helm only renders here")
	r.useParityCase("slow-migration")
	var away atomic.Bool
	proxy := r.proxy(func(w http.ResponseWriter, request *http.Request, server http.Handler) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		server.ServeHTTP(w, request)
	})
	direct := r.Client.CoreV1()
	accountAfter := make(chan error, 1)
	go func() {
		for r.Context().Err() == nil {
			if pods, _ := direct.Pods(r.name).List(r.Context(), metav1.ListOptions{FieldSelector: "status.phase=Running"}); len(pods.Items) > 0 {
				break
			}
			time.Sleep(300 * time.Millisecond)
		}
		away.Store(true)
		proxy.CloseClientConnections()
		time.Sleep(10 * time.Second)
		away.Store(false)
		time.Sleep(3 * time.Second)
		_, err := direct.ServiceAccounts(r.name).Get(r.Context(), "migrator", metav1.GetOptions{})
		accountAfter <- err
	}()
	r.prefix = ""
	r.apply(0, "", "")
	must(r, <-accountAfter)
	equal(r, "the last stage", r.has("configmap/after"), true)
}
