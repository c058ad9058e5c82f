package standin

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/host/relay"
	"github.com/hookorder/hookorder/test/fakeapi"
)

// Helm 4 changes this annotation for any post-renderer.
const harmedChart = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {config.kubernetes.io/index: '7'}}}\n"

// A narrated Helm 4 tells on stderr what it does. Its dry run ends only once it has begun.
type narrated struct {
	scripted
	chart string
	begun chan struct{}
	// onRefusal is called when its post-renderer fails.
	onRefusal func()
}

func (n narrated) Preview(context.Context, helm.Command, relay.Handler) (helm.Release, error) {
	<-n.begun
	return helm.Release{Manifest: n.chart}, nil
}

func (n narrated) Run(_ helm.Command, call Call) (int, error) {
	if call.Render == nil {
		fmt.Fprintln(call.Stderr, "installed with no post-renderer")
		return 0, nil
	}
	fmt.Fprintln(call.Stderr, "rendering")
	close(n.begun)
	if _, err := call.Render(relay.Request{Input: []byte(n.chart)}); err != nil {
		n.onRefusal()
		fmt.Fprintln(call.Stderr, "Error:", err)
		return 1, nil
	}
	fmt.Fprintln(call.Stderr, "installed")
	return 0, nil
}

func TestHelmStartsAgainOnlyForAChartThatAPostRendererWouldHarm(t *testing.T) {
	type result struct {
		Status int
		Stderr string
	}
	nothing := func(*fakeapi.Server, context.CancelFunc) {}
	signal := func(_ *fakeapi.Server, interrupt context.CancelFunc) { interrupt() }
	takeover := func(server *fakeapi.Server, _ context.CancelFunc) {
		lease := server.Get("Lease/hookorder.rel")
		_ = unstructured.SetNestedField(lease.Object, "another run", "spec", "holderIdentity")
		server.Put(lease)
		time.Sleep(time.Minute)
	}
	for name, c := range map[string]struct {
		chart     string
		meanwhile func(*fakeapi.Server, context.CancelFunc)
		want      result
	}{
		"an ordinary chart":    {chart, nothing, result{0, "rendering\ninstalled\n"}},
		"such a chart":         {harmedChart, nothing, result{0, "installed with no post-renderer\n"}},
		"not after a signal":   {harmedChart, signal, result{interruptedStatus, ""}},
		"not after a takeover": {harmedChart, takeover, result{interruptedStatus, ""}},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			server := fakeapi.New("")
			var stderr strings.Builder
			program := narrated{chart: c.chart, begun: make(chan struct{}), onRefusal: func() { c.meanwhile(server, interrupt) }}
			install := helm.Parse("", []string{"install", "rel", "chart"})
			status, err := quietStandIn(&stderr).Deploy(ctx, install, World{Helm: program, Cluster: server.Cluster()})
			if err != nil {
				t.Fatal(name, err)
			}
			if diff := cmp.Diff(c.want, result{status, stderr.String()}); diff != "" {
				t.Errorf("%s:\n%s", name, diff)
			}
		})
	}
}

// A forgetful Helm finds no revision in memory, and so renders a first install there.
type forgetful struct{ narrated }

func (f forgetful) Preview(ctx context.Context, command helm.Command, render relay.Handler) (helm.Release, error) {
	if command.Getenv("HELM_DRIVER") == "memory" {
		return helm.Release{Version: 1, Manifest: chart}, nil
	}
	return f.narrated.Preview(ctx, command, render)
}

func TestAnInstallsRenderingDoesNotPassForAnUpgrades(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fakeapi.New("")
		server.Record(revision(1, release.StatusDeployed, helmtime.Now()))
		var stderr strings.Builder
		program := forgetful{narrated{chart: harmedChart, begun: make(chan struct{}), onRefusal: func() {}}}
		upgrade := helm.Parse("", []string{"upgrade", "--install", "rel", "chart"})
		if _, err := quietStandIn(&stderr).Deploy(t.Context(), upgrade, World{Helm: program, Cluster: server.Cluster()}); err != nil {
			t.Fatal(err)
		}
		if got := stderr.String(); got != "installed with no post-renderer\n" {
			t.Errorf("Helm said %q", got)
		}
	})
}
