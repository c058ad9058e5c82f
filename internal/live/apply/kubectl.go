package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/graph"
	"github.com/hookorder/hookorder/internal/release/manifest"
)

// Kubectl runs the kubectl on PATH.
type Kubectl struct {
	globalFlags, applyFlags []string
	dryRun                  bool
	stdout, stderr          io.Writer
	// patience is how long a command is tried again while the API server is away.
	patience time.Duration
}

// absences are kubectl's words for an API server that is down, restarting or overloaded.
var absences = []string{
	"was refused", "connection refused", "connection reset", "Unable to connect to the server", "i/o timeout", "EOF",
	"(ServiceUnavailable)", "unable to handle the request", "(TooManyRequests)", "(Timeout)", "etcdserver: ",
}

// retryPause is the time between two tries of a command.
const retryPause = time.Second

// persist runs a command again for as long as the API server is away. Only its last try reaches stderr.
func (k *Kubectl) persist(ctx context.Context, stderr io.Writer, try func(stderr io.Writer) error) error {
	for start := time.Now(); ; {
		var said strings.Builder
		err := try(&said)
		away := err != nil && slices.ContainsFunc(absences, func(words string) bool { return strings.Contains(said.String(), words) })
		if !away || time.Since(start) > k.patience || !kube.Sleep(ctx, retryPause) {
			_, _ = io.WriteString(stderr, said.String())
			return err
		}
	}
}

func (k *Kubectl) command(ctx context.Context, verb string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "kubectl", slices.Concat([]string{verb}, k.globalFlags, args)...)
	cmd.WaitDelay = time.Second // kubectl may be a script whose child holds the pipes
	return cmd
}

// send runs a verb on objects.
func (k *Kubectl) send(ctx context.Context, nodes []*graph.Node, stdout, stderr io.Writer, verb string, args ...string) error {
	var stream manifest.Stream
	for _, n := range nodes {
		stream.Objects = append(stream.Objects, n.Object)
	}
	input, err := stream.Bytes()
	if err != nil {
		return err
	}
	err = k.persist(ctx, stderr, func(stderr io.Writer) error {
		cmd := k.command(ctx, verb, append(slices.Clip(args), "--filename=-")...)
		cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
		return cmd.Run()
	})
	if err != nil {
		return fmt.Errorf("kubectl %s: %w", verb, err)
	}
	return nil
}

func (k *Kubectl) apply(ctx context.Context, nodes []*graph.Node) error {
	return k.send(ctx, nodes, k.stdout, k.stderr, "apply", k.applyFlags...)
}

func (k *Kubectl) delete(ctx context.Context, nodes []*graph.Node) error {
	if len(nodes) == 0 {
		return nil
	}
	// After Ctrl-C in a pipeline, writing to our stdout would end kubectl halfway.
	var stdout, stderr bytes.Buffer
	err := k.send(ctx, nodes, &stdout, &stderr, "delete", "--ignore-not-found")
	_, _ = stdout.WriteTo(k.stdout)
	_, _ = stderr.WriteTo(k.stderr)
	return err
}

// serves reports whether the API server lists a resource, given as PLURAL.GROUP.
func (k *Kubectl) serves(ctx context.Context, resource string) bool {
	_, group, _ := strings.Cut(resource, ".")
	out, _ := k.command(ctx, "api-resources", "--api-group="+group, "--output=name").Output() // it fails if any other group is down
	return slices.Contains(strings.Fields(string(out)), resource)
}

// refusesChange reports whether the API server would not let the live object become n.
func (k *Kubectl) refusesChange(ctx context.Context, n *graph.Node) bool {
	var stderr strings.Builder
	err := k.send(ctx, []*graph.Node{n}, io.Discard, &stderr, "apply", append(slices.Clip(k.applyFlags), "--dry-run=server")...)
	return err != nil && (strings.Contains(stderr.String(), "field is immutable") || strings.Contains(stderr.String(), "pod updates may not change"))
}

// get returns a Job or a Pod, or nil if it is absent.
func (k *Kubectl) get(ctx context.Context, n *graph.Node) (*kube.Object, error) {
	var out []byte
	err := k.persist(ctx, k.stderr, func(stderr io.Writer) (err error) {
		cmd := k.named(ctx, n)
		cmd.Stderr = stderr
		out, err = cmd.Output()
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("kubectl get: %w", err)
	}
	var list struct{ Items []*kube.Object }
	if err := json.Unmarshal(out, &list); err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return list.Items[0], nil
}

// named makes a command that lists just one Job or Pod, which need not exist.
func (k *Kubectl) named(ctx context.Context, n *graph.Node, args ...string) *exec.Cmd {
	resource := "pods"
	if n.Is(graph.Job) {
		resource = "jobs.batch"
	}
	return k.list(ctx, n, append(args, resource, "--field-selector=metadata.name="+n.Name)...)
}

// list makes a command that gets objects of n's namespace, as JSON.
func (k *Kubectl) list(ctx context.Context, n *graph.Node, args ...string) *exec.Cmd {
	if n.Namespace != "" {
		args = append(args, "--namespace="+n.Namespace)
	}
	return k.command(ctx, "get", append(args, "--output=json")...)
}

// watch calls see with each state of a Job or Pod, which need not exist yet,
// until see returns false or the watch ends.
func (k *Kubectl) watch(ctx context.Context, n *graph.Node, see func(deleted bool, live *kube.Object) bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	cmd := k.named(ctx, n, "--watch", "--output-watch-events")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { _ = stdout.Close() }) // ends the decoding below
	for decoder := json.NewDecoder(stdout); ; {
		var event struct {
			Type   string
			Object *kube.Object
		}
		if err := decoder.Decode(&event); err != nil || !see(event.Type == "DELETED", event.Object) {
			if !errors.Is(err, io.EOF) {
				cancel()
			}
			break
		}
	}
	if err := cmd.Wait(); err != nil {
		return fmt.Errorf("kubectl get: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return nil
}

// lastWarning returns the newest warning about a Job or its pods, if one can be had.
func (k *Kubectl) lastWarning(ctx context.Context, n *graph.Node) string {
	const patience = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var events struct {
		Items []struct {
			Reason, Message string
			InvolvedObject  struct{ Kind, Name string }
		}
	}
	out, err := k.list(ctx, n, "events", "--field-selector=type=Warning", "--sort-by=.metadata.creationTimestamp").Output()
	if err != nil || json.Unmarshal(out, &events) != nil {
		return ""
	}
	for _, e := range slices.Backward(events.Items) {
		about := e.InvolvedObject
		owner := about.Name[:max(0, strings.LastIndexByte(about.Name, '-'))] // a Job's pods are JOB-xxxxx
		if about.Kind == n.Kind && about.Name == n.Name || about.Kind == "Pod" && owner == n.Name {
			return e.Reason + ": " + e.Message
		}
	}
	return ""
}
