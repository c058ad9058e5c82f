package rescue_test

import (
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
			s.run.Holder = s.journal.Lock(s.Context())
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
		want, said       string
	}{
		"it is named":                  {chart: stays, live: ended, said: "--fix stuck-hook"},
		"and on request removed":       {chart: stays, live: ended, fix: "stuck-hook", want: "delete Job/j"},
		"but not someone else's":       {chart: stays, live: ended, fix: "stuck-hook", later: time.Hour, said: "`kubectl delete job j -n demo`"},
		"nor one that runs":            {chart: stays, live: running, fix: "stuck-hook", said: "STOP: Job/j is still running after 5m0s"},
		"which Helm would delete":      {chart: replaced, live: running, said: "Helm is about to delete it"},
		"and a takeover waits for too": {chart: replaced, live: running, fix: "pending-release", said: "STOP: Job/j is still running"},
	} {
		play(t, name, func(s *scene) {
			s.record(1, failed, inPreUpgrade, c.chart, release.HookPhaseFailed)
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

func TestARetryAdvisesUninstallingOnlyIfNoDataIsAtStake(t *testing.T) {
	const chart = "Job/first [hook: post-install] pod: {}\n" + secret
	for more, advises := range map[string]bool{"": true, "\nPersistentVolumeClaim/c": false} {
		play(t, more, func(s *scene) {
			s.record(1, failed, inPreInstall, chart)
			s.begin("upgrade", chart+more)
			if s.expect(s.act(rescue.SkippedHooks), "", "skips the install hooks Job/first\n"); strings.Contains(s.said, "uninstall") != advises {
				s.Errorf("said %q", s.said)
			}
		})
	}
}
