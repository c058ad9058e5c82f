package rescue_test

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/internal/live/rescue"
	"github.com/hookorder/hookorder/test/fakeapi"
)

func TestWhichPendingRevisionIsTakenOver(t *testing.T) {
	const marks = "update Secret/sh.helm.release.v1.rel.v1"
	for name, c := range map[string]struct {
		lease      string // its annotations, with %s for the record's UID
		meanwhile  func(*scene)
		want, said string
	}{
		"a dead run's":                        {lease: `hookorder/revision: "1", hookorder/record: "%s"`, want: marks, said: "marked revision 1"},
		"one that died before it saw its own": {lease: `hookorder/revision: "1", unused: "%s"`, want: marks},
		"not plain Helm's":                    {said: "`hookorder unlock rel -n demo`"},
		"nor under the Lease of another":      {lease: `hookorder/revision: "1", hookorder/record: "not-%s"`, said: "hookorder unlock"},
		"nor one whose Helm still writes": {lease: `hookorder/revision: "1", hookorder/record: "%s"`, said: "another run is at work", meanwhile: func(s *scene) {
			s.record(1, release.StatusPendingInstall, "", secret, release.HookPhaseRunning)
		}},
		"nor without the right": {lease: `hookorder/revision: "1", hookorder/record: "%s"`, said: "STOP: taking Lease", meanwhile: func(s *scene) {
			s.Fault = func(r fakeapi.Request) (int, bool) {
				return map[bool]int{true: http.StatusForbidden}[r.IsWrite()], false
			}
		}},
	} {
		play(t, name, func(s *scene) {
			pending := s.record(1, release.StatusPendingInstall, "", secret)
			if c.lease != "" {
				s.live(fmt.Sprintf("{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: hookorder.rel, annotations: {%s}}, spec: {acquireTime: %q, renewTime: %q}}",
					fmt.Sprintf(c.lease, pending.UID), time.Now().Add(-time.Second).Format(time.RFC3339), time.Now().Format(time.RFC3339)))
			}
			s.begin("upgrade", secret, "pending-release")
			s.run.Holder, s.run.LockDoubt = s.journal.Lock(s.Context())
			defer s.journal.Unlock(s.Context())
			_, err := s.run.History.Load(s.Context(), 1)
			if s.must(err); c.meanwhile != nil {
				c.meanwhile(s)
			}
			s.expect(s.act(rescue.PendingRelease), c.want, c.said)
		})
	}
}

func TestWhatBecomesOfAHookJobThatWasLeft(t *testing.T) {
	const (
		stays, replaced = "Job/j [hook: pre-upgrade, brief] pod: {}", "Job/j [hook: pre-upgrade] pod: {}"
		ended           = "Job/j spec: {selector: {matchLabels: {a: b}}}, status: {failed: 1}"
		running         = "Job/j spec: {selector: {matchLabels: {a: b}}}, status: {active: 1}\nPod/p labels: {a: b}, status: {phase: Running, containerStatuses: [state: {running: {}}]}"
	)
	for name, c := range map[string]struct {
		chart, live, fix string
		later            time.Duration // than the record's run
		ended            string        // the record's description, if it is not the usual one
		rival            bool          // another release has run that hook at the same time
		want, said       string
	}{
		"it is named":                         {chart: stays, live: ended, said: "--fix stuck-hook"},
		"and on request removed":              {chart: stays, live: ended, fix: "stuck-hook", want: "delete Job/j"},
		"but not someone else's":              {chart: stays, live: ended, fix: "stuck-hook", later: time.Hour, said: "`kubectl delete job j -n demo`"},
		"nor one that runs":                   {chart: stays, live: running, fix: "stuck-hook", said: "STOP: Job/j is still running after 5m0s"},
		"which Helm would delete":             {chart: replaced, live: running, said: "Helm is about to delete it"},
		"also with nothing to take over":      {chart: replaced, live: running, fix: "pending-release", said: "Helm is about to delete it"},
		"unless it is asked to wait":          {chart: replaced, live: running, fix: "stuck-hook", said: "STOP: Job/j is still running"},
		"not one that Helm could not create":  {chart: stays, live: ended, fix: "stuck-hook", ended: "warning: Hook pre-upgrade j failed: already exists", said: "no record shows"},
		"nor one that another release claims": {chart: stays, live: ended, fix: "stuck-hook", rival: true, said: "no record shows"},
	} {
		play(t, name, func(s *scene) {
			own := s.record(1, failed, cmp.Or(c.ended, inPreUpgrade), c.chart, release.HookPhaseFailed)
			if c.rival {
				s.Record(&release.Release{Name: "other", Namespace: "demo", Version: 1, Hooks: own.Hooks, Info: &release.Info{Status: failed, LastDeployed: own.Info.LastDeployed}})
			}
			time.Sleep(c.later)
			s.live(c.live)
			s.begin("upgrade", c.chart, c.fix)
			s.expect(s.act(rescue.StuckHook), c.want, c.said)
		})
	}
}

func TestAnUpgradeStopsBeforeAMountedClaimIsDeleted(t *testing.T) {
	const chart = "PersistentVolumeClaim/c [hook: pre-upgrade]\nDeployment/d pod: {volumes: [persistentVolumeClaim: {claimName: c}]}"
	for line, stops := range map[string]bool{"upgrade": true, "upgrade --no-hooks": false, "rollback": false, "upgrade ignore": false} {
		play(t, line, func(s *scene) {
			s.live("PersistentVolumeClaim/c")
			s.begin(line, chart, strings.Fields(line)...)
			if s.act(rescue.LastingClaim); strings.Contains(s.said, "STOP") != stops {
				s.Errorf("said %q", s.said)
			}
		})
	}
}

func TestNoRunWaitsForAHookThatIsHeldInItsInitContainer(t *testing.T) {
	play(t, "", func(s *scene) {
		s.live("Job/j spec: {selector: {matchLabels: {a: b}}}, status: {active: 1}\nPod/p labels: {a: b}, status: {phase: Pending, initContainerStatuses: [state: {running: {}}]}")
		s.begin("upgrade", "Job/j [hook: pre-upgrade] pod: {}", "stuck-hook")
		if s.act(rescue.StuckHook); s.said != "" {
			s.Errorf("said %q", s.said)
		}
	})
}

func TestUnlockStopsInDoubt(t *testing.T) {
	for status, want := range map[int]string{http.StatusServiceUnavailable: "", http.StatusForbidden: "update Secret/sh.helm.release.v1.rel.v1"} {
		play(t, fmt.Sprint(status), func(s *scene) {
			s.record(1, release.StatusPendingInstall, "", secret)
			s.begin("upgrade", secret)
			s.Fault = func(r fakeapi.Request) (int, bool) { return map[bool]int{true: status}[r.Kind == "Lease"], false }
			s.run.Holder, s.run.LockDoubt = s.journal.Lock(s.Context())
			s.expect(s.act(rescue.Unlock), want, "")
		})
	}
}

func TestAFailedWaitLeavesTheEarlierRevisionAsItWas(t *testing.T) {
	for _, status := range []release.Status{release.StatusDeployed, failed} {
		play(t, status.String(), func(s *scene) {
			const chart = "PersistentVolumeClaim/c"
			s.live(chart)
			s.record(1, status, "", chart)
			s.begin("upgrade --wait", chart)
			wait := rescue.NewWait(s.run)
			s.record(1, release.StatusSuperseded, "", chart)
			s.record(2, release.StatusDeployed, "", chart)
			s.act(waitsWith(wait))
			if got := s.Get(fakeapi.RecordName("rel", 1)).GetLabels()["status"]; got != status.String() || !strings.Contains(s.said, "timed out") {
				s.Errorf("it is %s after %q", got, s.said)
			}
		})
	}
}

func TestAJobThatHasDeletedItselfCountsAsItEnded(t *testing.T) {
	for status, said := range map[string]string{"{failed: 1}": "STOP: Job/j is not ready: it has failed\n", "{active: 1}": ""} {
		play(t, status, func(s *scene) {
			const job = "Job/j spec: {backoffLimit: 0, completions: 1}"
			s.live(job + ", status: " + status)
			s.begin("install --wait --wait-for-jobs", job)
			wait := rescue.NewWait(s.run)
			hooksRun, end := context.WithTimeout(s.Context(), time.Minute)
			defer end()
			wait.Watch(hooksRun, s.record(1, release.StatusDeployed, "", job))
			s.Remove("Job/j")
			if s.act(waitsWith(wait)); s.said != said {
				s.Errorf("said %q", s.said)
			}
		})
	}
}
