package test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/hookorder/hookorder/test/cluster"
)

// These tests hold the preflight against plain Helm.

// A witness has the requests of one release as the API server has logged them, and their media types, which it does not log.
type witness struct {
	*release
	seen       int
	mediaTypes sync.Map // by URI
}

// writesOf runs a command, and returns the writes to ordinary objects that a program has sent for it.
func (w *witness) writesOf(agent, command string) []string {
	w.Helper()
	w.run(command)
	calls, err := w.Calls(w.name)
	must(w, err)
	var writes []string
	for _, call := range calls[w.seen:] {
		uri, err := url.Parse(call.URI)
		must(w, err)
		query := uri.Query()
		if !strings.HasPrefix(call.Agent, agent) || slices.Contains([]string{"get", "list", "watch"}, call.Verb) {
			continue
		}
		if agent == "hookorder" && !query.Has("dryRun") {
			w.Errorf("%s %s is no dry run", call.Verb, call.URI)
		}
		isMigration := strings.Contains(call.Body, `"op":"replace"`) // of managed fields, which only Helm sends
		if call.Resource == "pods" || call.Resource == "jobs" || strings.HasPrefix(call.Name, "sh.helm.") || isMigration {
			continue
		}
		query.Del("dryRun")
		mediaType, _ := w.mediaTypes.Load(call.URI)
		if call.Verb == "delete" { // whose options differ: see kube.Reader.Try
			mediaType, call.Body = "", ""
		}
		writes = append(writes, fmt.Sprint(call.Verb, " ", uri.Path, "?", query.Encode(), " ", mediaType, " ", canonical(call)))
	}
	w.seen = len(calls)
	slices.Sort(writes)
	return writes
}

func canonical(call cluster.Call) string {
	var body map[string]any
	_ = json.Unmarshal([]byte(call.Body), &body)
	text, _ := json.Marshal(body)
	return regexp.MustCompile(`"resourceVersion":"\d+"`).ReplaceAllString(string(text), `"resourceVersion":"N"`)
}

// asksWhatHelmSends has hookorder ask about a command, and then plain Helm carry it out.
func (w *witness) asksWhatHelmSends(line string) {
	w.Helper()
	asked := w.writesOf("hookorder", "hookorder "+w.command(line+" --no-hooks --dry-run=server"))
	sent := w.writesOf("Helm", w.command(line+" --no-hooks"))
	if len(sent) == 0 {
		w.Fatalf("Helm sends nothing for %s", line)
	}
	// After a conflict with Helm's own older fields, it asks again by force.
	asked = slices.DeleteFunc(asked, func(request string) bool {
		return strings.Contains(request, "force=true") && slices.Contains(asked, strings.Replace(request, "force=true", "force=false", 1))
	})
	equal(w, line, asked, sent)
}

var audited atomic.Int32

func TestThePreflightAsksWhatHelmSends(t *testing.T) {
	t.Parallel()
	disruptions := edit{"", "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: rel-counter}, spec: {selector: {matchLabels: {shelf: front} } } }"}
	for name, c := range map[string]struct{ installs, upgrades, replaces, forces string }{
		"Helm 3":              {"helm-3.19", "helm-3.19", "--force", ""},
		"Helm 4":              {"helm-4.2", "helm-4.2", "--server-side=false --force-replace", " --force-conflicts"},
		"Helm 4 after Helm 3": {"helm-3.19", "helm-4.2", "--force-replace", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := &witness{release: newReleaseNamed(t, programs(t, c.installs)[0], fmt.Sprint("audited-", audited.Add(1)))}
			w.pipe(w.own(loafCRD("flour", "crust")), "kubectl create -f -; until kubectl get loaves.$REL-bakery.example; do sleep 0.2; done")
			w.proxy(func(to http.ResponseWriter, request *http.Request, server http.Handler) {
				w.mediaTypes.Store(request.RequestURI, request.Header.Get("Content-Type"))
				server.ServeHTTP(to, request)
			})
			use := func(edits ...edit) { w.useBakery(slices.Concat(withoutClaim, []edit{disruptions}, edits)...) }
			use(loaf("flour: rye, crust: dark"), clerk)
			w.asksWhatHelmSends("install")

			w.putOnPath(c.upgrades)
			w.run("kubectl -n $REL create configmap $REL-sign --from-literal text=closed")
			use(loaf("flour: spelt"), newLoaf, sign, edit{"{matchLabels: {shelf: front} } } }", "{matchLabels: {rack: top} } } }"})
			w.asksWhatHelmSends("upgrade --take-ownership" + c.forces)
			use(loaf("flour: oat"), sign)
			w.asksWhatHelmSends("upgrade " + c.replaces)
		})
	}
}

var differentialSeeds = flag.Uint64("differential", 10, "how many random upgrades the preflight is held against, on each Helm")

func TestSlowWheneverThePreflightStopsHelmFails(t *testing.T) {
	slow(t)
	t.Parallel()
	harmless := []edit{newLoaf, sign, clerk, annex, renamedClaim, needsToken, onHost, greedy, budget("20Gi"), {"replicas: 1", "replicas: 2"}}
	risky := []edit{newSelector, headless, newRole, newRecipe, sharedClaim, lowLimit, numberAsText, misspelt, recreates, escalates, limits, oldAPI}
	meddling := []string{
		"true", "true", "kubectl -n $REL scale deployment/$REL-counter --replicas 3", "kubectl -n $REL set env deployment/$REL-counter LOAF=burnt",
		"kubectl -n $REL create configmap $REL-sign", "kubectl -n $REL delete deployment/$REL-counter configmap/$REL-recipe",
	}
	var failures, foreseen atomic.Int32
	t.Cleanup(func() {
		t.Logf("the preflight has foreseen %d of Helm's %d failures", foreseen.Load(), failures.Load())
		if failures.Load() > 0 && foreseen.Load() == 0 {
			t.Error("it never stops")
		}
	})
	for seed := range *differentialSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			onEachHelmEarly(t, func(r *release) {
				random := rand.New(rand.NewPCG(seed, 0))
				var edits []edit
				for _, i := range random.Perm(len(harmless))[:2] {
					edits = append(edits, harmless[i])
				}
				for _, i := range random.Perm(len(risky))[:random.IntN(3)] {
					edits = append(edits, risky[i])
				}
				r.useBakery()
				r.helm("install")
				r.run(meddling[random.IntN(len(meddling))])
				r.useBakery(edits...)
				line := "upgrade"
				if random.IntN(3) == 0 {
					line += r.asTeam()
				}
				ours := r.try("hookorder "+r.command(line), "")
				hasStopped := strings.Contains(ours.stderr, "would refuse")
				if hasStopped && r.try(r.command(line), "").status == 0 {
					r.Errorf("plain Helm succeeds, after:\n%s", ours.stderr)
				}
				if hasStopped {
					foreseen.Add(1)
				} else if ours.status != 0 {
					r.Log("not foreseen: ", ours.stderr)
				}
				failures.Add(int32(min(ours.status, 1))) //nolint:gosec // it is 0 or 1
			})
		})
	}
}

// Each chart is deployed by a cluster admin with one Helm, and by a namespace's admin with the other.
func TestThePreflightLetsTheCorpusThrough(t *testing.T) {
	if os.Getenv("HOOKORDER_INSTALL_CORPUS") == "" {
		t.Skip("its webhooks and CRDs need a cluster of their own: run `make test-slow`")
	}
	files, err := filepath.Glob(filepath.Join(corpus(t, "charts"), "*.yaml"))
	must(t, err)
	helms := programs(t, "helm-")
	for i, file := range files {
		for j, user := range []string{"cluster-admin", "admin"} {
			t.Run(filepath.Base(file)+"/"+user, func(t *testing.T) {
				r := newRelease(t, helms[(i+j)%len(helms)])
				defer r.clearCluster()
				r.useRendered(file)
				flags := " --timeout 15s"
				if user == "admin" {
					flags += r.asTeam()
				}
				for _, verb := range []string{"install", "upgrade", "rollback 1", "uninstall"} {
					r.letsThrough(verb + flags)
				}
			})
		}
	}
}

// letsThrough runs a command that must get no word of the preflight's, and skips the test if plain Helm cannot do it either.
func (r *release) letsThrough(line string) {
	ours := r.try("hookorder "+r.command(line), "")
	if strings.Contains(ours.stderr, "would refuse") && r.try(r.command(line), "").status == 0 {
		r.Fatalf("plain Helm succeeds with %s, after:\n%s", line, ours.stderr)
	}
	if ours.status != 0 {
		r.Skipf("Helm cannot %s here: %.300s", line, ours.stderr)
	}
	for _, match := range regexp.MustCompile(`(?m)^hookorder: warning: .* \[([a-z-]+)\]\n  (.*)`).FindAllStringSubmatch(ours.stderr, -1) {
		isTrue := match[1] == "missing-reference" && strings.Contains(r.try("kubectl -n $REL get "+match[2], "").stderr, "NotFound")
		if !isTrue {
			r.Errorf("%s: %s", line, match[0])
		}
	}
}
