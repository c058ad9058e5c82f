package rescue_test

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/test/fakeapi"
)

const (
	job       = `Job/j [hook: "pre-install,pre-upgrade"] pod: `
	reader    = "{containers: [env: [{name: P, valueFrom: {secretKeyRef: {name: s, key: a}}}]]}"
	secret    = "Secret/s data: {a: bmV3}\n" + job + reader
	account   = "ServiceAccount/a\n" + job + "{serviceAccountName: a}"
	marked    = `Secret/s [ours, hookorder/early: '{"revision": 1, "created": true}'] data: {a: b2xk}`
	unmarked  = "Secret/s [ours] data: {a: b2xk}"
	runningOn = "Pod/p spec: " + reader + ", status: {phase: Running}"
	failed    = release.StatusFailed
)

func TestWhatIsWrittenEarly(t *testing.T) {
	stopped := func(s *scene) { s.record(1, failed, inPreInstall, secret) }
	for name, c := range map[string]struct {
		chart, live string
		history     func(*scene)
		want, said  string
	}{
		"what is absent":                  {want: "apply Secret/s", said: "created Secret/s early, for Job/j"},
		"not someone else's":              {live: "Secret/s data: {b: b2xk}"},
		"nor another namespace's release": {live: "Secret/s [ours, meta.helm.sh/release-namespace: other]"},
		"nor one without Helm's label":    {live: "Secret/s [meta.helm.sh/release-name: rel, meta.helm.sh/release-namespace: demo]"},
		"a new key":                       {live: "Secret/s [ours] data: {b: b2xk}", want: "patch Secret/s", said: "added the key a to Secret/s"},
		"what a stopped install left":     {live: marked, history: stopped, want: "apply Secret/s", said: "updated"},
		"what a killed run left":          {live: marked, want: "apply Secret/s"},
		"not under a running pod":         {live: marked + "\n" + runningOn, history: stopped, said: "a pod has started with it"},
		"not what is kept":                {live: strings.Replace(marked, "ours", "ours, keep", 1), history: stopped, said: "old value of the key a"},
		"not once a revision got past its hooks": {live: marked, said: "old value of the key a of Secret/s", history: func(s *scene) {
			stopped(s)
			s.record(2, failed, afterHooks, secret)
		}},
		"not if a record is missing":                {live: marked, history: func(s *scene) { s.record(2, failed, inPreUpgrade, secret) }},
		"not after a killed Helm":                   {live: marked, history: func(s *scene) { s.record(1, failed, "Marked failed by hookorder: x", secret, release.HookPhaseRunning) }},
		"with no mark, what the first attempt made": {live: unmarked, history: stopped, want: "apply Secret/s"},
		"but nothing older":                         {live: unmarked, history: func(s *scene) { time.Sleep(time.Minute); stopped(s) }},
		"and nothing without records":               {live: unmarked},
		"a lasting copy that a stopped install left": {live: "Secret/s [ours, hookorder/copy: lasting] data: {a: b2xk}", want: "apply Secret/s", history: func(s *scene) {
			time.Sleep(time.Minute)
			stopped(s)
		}},
		"not what somebody has edited": {live: marked, said: "kubectl-edit has written it", history: func(s *scene) {
			stopped(s)
			s.Edit("Secret/s", "a", "bWluZQ==")
		}},
		"a hook of other events, if it is absent": {chart: "Secret/s [hook: test]\n" + job + reader, want: "apply Secret/s"},
		"and not over the user's":                 {chart: "Secret/s [hook: test]\n" + job + reader, live: "Secret/s"},
		"no database whose Secret a hook makes": {
			chart: "Service/db spec: {selector: {app: db}}\n" + job + "{containers: [env: [{name: PGHOST, value: db}]]}\n" +
				"StatefulSet/db spec: {template: {metadata: {labels: {app: db}}, spec: " + reader + "}}",
		},
		"not a key that somebody has edited": {
			live: `Secret/s [ours, hookorder/early: "{\"revision\": 2, \"keys\": \x5b\"a\"\x5d}"]`, said: "old value of the key a",
			history: func(s *scene) {
				s.record(1, release.StatusDeployed, "", "Secret/s")
				s.record(2, failed, inPreUpgrade, secret)
				s.Edit("Secret/s", "a", "bWluZQ==")
			},
		},
		"a key that an attempt added": {
			live: `Secret/s [ours, hookorder/early: "{\"revision\": 2, \"keys\": \x5b\"a\"\x5d}"] data: {a: b2xk}`, want: "patch Secret/s", said: "corrected the key a",
			history: func(s *scene) {
				s.record(1, release.StatusDeployed, "", "Secret/s")
				s.record(2, failed, inPreUpgrade, secret)
			},
		},
		"a new key of an ExternalSecret": {
			chart: "ExternalSecret/s spec: {data: [{secretKey: old, remoteRef: {key: changed}}, {secretKey: a}]}\n" + job + reader,
			live:  "ExternalSecret/s [ours] spec: {data: [{secretKey: old, remoteRef: {key: x}}]}\nSecret/s", want: "patch ExternalSecret/s", said: "added the key a",
		},
		"no number in a Secret":                {chart: "Secret/s stringData: {a: 12345678}\n" + job + reader, said: "stringData.a is not a string"},
		"a hook that comes too late":           {chart: "ServiceAccount/a [hook: pre-upgrade, weight: 5]\n" + job + "{serviceAccountName: a}", want: "apply ServiceAccount/a"},
		"but not if Helm would not replace it": {chart: "ServiceAccount/a [hook: pre-upgrade, weight: 5, brief]\n" + job + "{serviceAccountName: a}"},
		"not what is to be skipped":            {chart: "ServiceAccount/a [skip]\n" + job + "{serviceAccountName: a}"},
		"nor what has a hook's name":           {chart: "ServiceAccount/a [hook: pre-upgrade, weight: 5, brief]\n" + account},
	} {
		play(t, name, func(s *scene) {
			if s.live(c.live); c.history != nil {
				c.history(s)
			}
			s.begin("upgrade", cmp.Or(c.chart, secret), "early-database")
			s.expect(s.act(rescue.EarlyCreation), c.want, c.said)
		})
	}
}

func TestARefusalStopsOnlyWhatPlainHelmCouldNotRun(t *testing.T) {
	for chart, said := range map[string]string{secret: "STOP: cannot create", "Secret/s\n" + job + "{imagePullSecrets: [name: s]}": "warning: cannot create"} {
		play(t, said, func(s *scene) {
			s.Fault = func(r fakeapi.Request) (int, bool) {
				return map[bool]int{true: http.StatusForbidden}[r.IsWrite()], false
			}
			s.begin("install", chart)
			s.expect(s.act(rescue.EarlyCreation), "apply Secret/s", said)
		})
	}
}

func TestWhatIsTakenBack(t *testing.T) {
	const database = "Secret/s\nService/db spec: {selector: {app: db}}\n" + job + "{containers: [env: [{name: PGHOST, value: db}]]}\n" +
		"StatefulSet/db spec: {replicas: 0, template: {metadata: {labels: {app: db}}, spec: {imagePullSecrets: [name: s]}}}"
	ended := func(status release.Status, description string, phases ...release.HookPhase) func(*scene, string) {
		return func(s *scene, chart string) { s.run.Outcome.Own = s.record(2, status, description, chart, phases...) }
	}
	for name, c := range map[string]struct {
		line, chart, before, meanwhile string
		outcome                        func(*scene, string)
		want, said                     string
	}{
		"all, if Helm recorded nothing":     {want: "delete Secret/s", said: "took back Secret/s"},
		"or failed in the hooks":            {outcome: ended(failed, inPreUpgrade), want: "delete Secret/s"},
		"a key":                             {before: "Secret/s [ours] data: {b: b2xk}", want: "patch Secret/s", said: "took back the key a"},
		"not a key that a pod names":        {before: "Secret/s [ours]", meanwhile: runningOn, said: "in use by Pod/p"},
		"only the mark after a success":     {outcome: func(s *scene, _ string) { s.run.Outcome.Failed = false }, want: "patch Secret/s"},
		"or after a later failure":          {outcome: ended(failed, afterHooks), want: "patch Secret/s"},
		"unless Helm is told to clean up":   {line: "upgrade --cleanup-on-fail", outcome: ended(failed, afterHooks), want: "delete Secret/s"},
		"nothing of a failed install":       {line: "install", outcome: ended(failed, inPreInstall)},
		"nothing of a pending revision":     {outcome: ended(release.StatusPendingUpgrade, "", release.HookPhaseRunning), said: "left Secret/s"},
		"nothing if the record is in doubt": {outcome: func(s *scene, _ string) { s.run.Outcome.Doubt = errors.New("unreadable") }, said: "since unreadable"},
		"only the mark after a rollback that has it": {want: "patch Secret/s", outcome: func(s *scene, chart string) {
			ended(failed, inPreUpgrade)(s, chart)
			s.run.Outcome.Later = s.record(3, release.StatusDeployed, "Rollback to 1", chart)
		}},
		"not a later object of its name":     {outcome: func(s *scene, _ string) { s.Remove("Secret/s"); s.live("Secret/s [ours]") }},
		"not what somebody has edited":       {outcome: func(s *scene, _ string) { s.Edit("Secret/s", "a", "bmV3") }, said: "kubectl-edit has written it"},
		"under whatever name":                {outcome: func(s *scene, _ string) { s.live(`Secret/s [ours] data: {a: bWluZQ==}`) }, said: "somebody has changed it"},
		"nor a key":                          {before: "Secret/s [ours]", outcome: func(s *scene, _ string) { s.Edit("Secret/s", "a", "bWluZQ==") }, said: "left the key a"},
		"not what a pod uses":                {meanwhile: runningOn, said: "in use by Pod/p"},
		"but the hook's own does not count":  {chart: strings.Replace(secret, job, `Pod/p [hook: pre-upgrade] spec: `, 1), meanwhile: "Pod/p spec: " + reader, want: "delete Secret/s"},
		"not what a hook has read":           {outcome: ended(failed, inPreUpgrade, release.HookPhaseSucceeded), said: "Job/j has used it"},
		"not what is kept":                   {chart: "ServiceAccount/a [keep]\n" + job + "{serviceAccountName: a}", said: "to be kept"},
		"not a claim":                        {chart: "PersistentVolumeClaim/c\n" + job + "{volumes: [persistentVolumeClaim: {claimName: c}]}", said: "data may depend"},
		"not a Namespace":                    {chart: "Namespace/other\nJob/other/j [hook: pre-upgrade] pod: {}", said: "left Namespace/other"},
		"not a CRD":                          {chart: "CustomResourceDefinition/things.x.io spec: {names: {kind: Thing}}\nThing/t", said: "left CustomResourceDefinition"},
		"not a database, nor what it needs":  {chart: database, said: "left Secret/s in the cluster, since it is in use by StatefulSet/db"},
		"a hook that was stood in for, ever": {chart: "ServiceAccount/a [hook: pre-upgrade, weight: 5]\n" + job + "{serviceAccountName: a}", outcome: ended(failed, afterHooks), want: "delete ServiceAccount/a"},
	} {
		play(t, name, func(s *scene) {
			chart := cmp.Or(c.chart, secret)
			s.live(c.before)
			s.begin(cmp.Or(c.line, "upgrade"), chart, "early-database")
			if s.act(rescue.EarlyCreation) == "" {
				s.Fatal("nothing was written early")
			}
			s.live(c.meanwhile)
			if s.run.Outcome.Failed = true; c.outcome != nil {
				c.outcome(s, chart)
			}
			s.expect(s.act(rescue.TakeBack), c.want, c.said)
		})
	}
}

func TestAWriteWhoseAnswerWasLostIsTakenBack(t *testing.T) {
	play(t, "", func(s *scene) {
		s.Fault = func(r fakeapi.Request) (int, bool) {
			return map[bool]int{true: http.StatusInternalServerError}[r.Verb == "apply"], true
		}
		s.begin("install", secret)
		s.act(rescue.EarlyCreation)
		s.run.Outcome.Failed = true
		s.expect(s.act(rescue.TakeBack), "delete Secret/s", "STOP: cannot create")
	})
}

func TestWhatARetryDropsIsNamed(t *testing.T) {
	for name, c := range map[string]struct {
		chart  string
		edited bool
		said   string
	}{
		"with the command that deletes it": {chart: account, said: "run `kubectl delete secret s -n demo`"},
		"unless the chart still uses it":   {chart: job + reader, said: "Job/j still uses it"},
		"or it has become the user's":      {chart: account, edited: true, said: "It is yours now"},
	} {
		play(t, name, func(s *scene) {
			if s.live(marked); c.edited {
				s.Edit("Secret/s", "a", "bWluZQ==")
			}
			s.record(1, failed, inPreInstall, secret)
			s.begin("install --replace", c.chart)
			s.act(findRemnants)
			s.expect(s.act(rescue.NameRemnants), "", c.said)
		})
	}
}

func TestARetryDoesNotOverwriteWhatTheUserPutInARemnant(t *testing.T) {
	for line, stops := range map[string]bool{"install --replace": true, "install --replace --take-ownership": false, "upgrade": false} {
		play(t, line, func(s *scene) {
			s.live(marked)
			s.Edit("Secret/s", "a", "bWluZQ==")
			s.record(1, failed, inPreInstall, secret)
			s.begin(line, secret)
			if s.act(findRemnants); strings.Contains(s.said, "STOP: Helm would overwrite the key a") != stops {
				s.Errorf("said %q", s.said)
			}
		})
	}
}

func TestARetryCorrectsOnlyARemnantThatNobodyHasEdited(t *testing.T) {
	for name, want := range map[string]string{"untouched": "apply Secret/s", "edited": ""} {
		play(t, name, func(s *scene) {
			s.live(marked)
			if name == "edited" {
				s.Edit("Secret/s", "theirs", "bWluZQ==")
			}
			s.record(1, failed, inPreInstall, secret)
			s.begin("install --replace", "Secret/s data: {a: bmV3}")
			s.act(findRemnants)
			s.expect(s.act(rescue.EarlyCreation), want, "")
		})
	}
}

func TestARetryMayBindAnotherRole(t *testing.T) {
	const before, after = "RoleBinding/b binds ClusterRole/edit to default", "RoleBinding/b binds ClusterRole/view to default"
	for name, c := range map[string]struct{ chart, ended, want string }{
		"for Helm to create":         {after, inPreInstall, "delete RoleBinding/b"},
		"or for a hook":              {after + "\n" + job + "{}", inPreInstall, "delete RoleBinding/b, apply RoleBinding/b"},
		"unless Helm has had its go": {after, afterHooks, ""},
	} {
		play(t, name, func(s *scene) {
			s.live(strings.Replace(before, "/b ", `/b [ours, hookorder/early: '{"revision": 1, "created": true}'] `, 1))
			s.record(1, failed, c.ended, before)
			s.begin("upgrade", c.chart)
			s.act(findRemnants)
			s.expect(s.act(rescue.EarlyCreation), c.want, "")
		})
	}
}

func TestNoPostDeleteCopyCollides(t *testing.T) {
	const chart = "Secret/s\nJob/j [hook: post-delete] pod: " + reader
	for finalizers, want := range map[string]string{"": "update Secret/sh.helm.release.v1.rel.v1", "example.com/in-use": ""} {
		play(t, finalizers, func(s *scene) {
			s.live("Secret/s [ours]")
			live := s.Get("Secret/s")
			live.SetFinalizers(strings.Fields(finalizers))
			s.Put(live)
			s.record(1, release.StatusDeployed, "", chart)
			s.begin("uninstall", chart)
			s.expect(s.act(rescue.PostDelete), want, "")
		})
	}
}

func TestTheClaimOfARemovedDatabaseIsNamed(t *testing.T) {
	play(t, "", func(s *scene) {
		s.begin("install --atomic", "Service/db spec: {selector: {app: db}}\n"+job+"{containers: [env: [{name: PGHOST, value: db}]]}\n"+
			"StatefulSet/db spec: {volumeClaimTemplates: [metadata: {name: data}], template: {metadata: {labels: {app: db}}, spec: {}}}", "early-database")
		s.act(rescue.EarlyCreation)
		s.Remove("StatefulSet/db")
		s.live("PersistentVolumeClaim/data-db-0")
		s.run.Outcome.Failed = true
		s.expect(s.act(rescue.LeftClaims), "", "left PersistentVolumeClaim/data-db-0")
	})
}

func TestUninstallDeletesOnlyItsOwnHookThatHasNoLogs(t *testing.T) {
	const (
		chart   = "ServiceAccount/a\nJob/j [hook: \"pre-install,pre-delete\", brief] pod: {serviceAccountName: a}"
		waiting = "{waiting: {}}"
	)
	for name, c := range map[string]struct {
		state string
		later time.Duration // than the record's run
		want  string
	}{
		"it never started": {state: waiting, want: "delete Job/j"},
		"it has logs":      {state: waiting + ", restartCount: 2, lastState: {terminated: {exitCode: 1}}"},
		"it is another's":  {state: waiting, later: time.Hour},
	} {
		play(t, name, func(s *scene) {
			s.record(1, failed, inPreInstall, chart, release.HookPhaseFailed)
			time.Sleep(c.later)
			s.live("Job/j spec: {selector: {matchLabels: {a: b}}}\nPod/p labels: {a: b}, status: {phase: Pending, initContainerStatuses: [{state: " + c.state + "}]}")
			s.begin("uninstall", chart)
			s.act(rescue.EarlyCreation)
			s.expect(s.act(rescue.UnstartedHooks), c.want, "")
		})
	}
}

func TestNothingIsCreatedForAnInstallThatHelmWillRefuse(t *testing.T) {
	const twice = "ConfigMap/c\nConfigMap/c\n" + secret
	play(t, "it is absent", func(s *scene) {
		s.begin("install", twice)
		s.expect(s.act(rescue.EarlyCreation), "", "ConfigMap/c is rendered twice")
	})
	play(t, "Helm can adopt it", func(s *scene) {
		s.live("ConfigMap/c [ours]")
		s.begin("install", twice)
		s.expect(s.act(rescue.EarlyCreation), "apply Secret/s", "")
	})
}
