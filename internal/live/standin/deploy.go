package standin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v3/pkg/release"

	"github.com/hookorder/hookorder/hooks"
	"github.com/hookorder/hookorder/internal/host/helm"
	"github.com/hookorder/hookorder/internal/live/explain"
	"github.com/hookorder/hookorder/internal/live/journal"
	"github.com/hookorder/hookorder/internal/live/mask"
	"github.com/hookorder/hookorder/internal/live/record"
	"github.com/hookorder/hookorder/internal/live/rescue"
)

// rescues lists every rescue, in the order in which those of one moment run.
var rescues = []rescue.Rescue{
	rescue.Lock,
	rescue.Strays, rescue.EarlyCreation,
	rescue.UnstartedHooks, rescue.TakeBack, rescue.SweepStrays, rescue.LeftClaims,
}

// A deploy is one command of Helm that hookorder takes part in.
type deploy struct {
	StandIn
	World
	// user is the command as the user gave it, and command what Helm is given.
	user, command helm.Command
	mask          mask.Mask
	stderr        tail
	// run and journal are nil if the command works on no named release: it only renders, or Helm makes up the name.
	run     *rescue.Run
	journal *journal.Journal
	// toHelm carries the user's signals, and ours.
	toHelm chan os.Signal

	// watch is nil until Helm starts, and for a dry run.
	watch *explain.Watch

	rendering
	attempt
}

func (s StandIn) newDeploy(command helm.Command, world World) *deploy {
	d := &deploy{StandIn: s, World: world, user: command, command: command, toHelm: make(chan os.Signal, 2)}
	name := command.Release()
	if !command.Renders() {
		name = command.Words()[1]
	}
	if name == "" || command.Verb() == "template" || command.DryRun() && command.Value("dry-run") != "server" {
		return d
	}
	d.journal = journal.New(world.Cluster, name, rand.Text(), d.say)
	d.journal.DryRun = command.DryRun()
	d.run = &rescue.Run{
		Command: command, Helm: world.Helm.Abilities(), Name: name, Namespace: world.Cluster.Namespace, Fixes: s.Options.Fixes,
		Cluster: world.Cluster.Reader(), Store: record.NewStore(world.Cluster.Reader(), command),
	}
	return d
}

// say is the way of everything that a deploy prints, so that no Secret's value gets out.
func (d *deploy) say(lines ...string) {
	lines = slices.Clone(lines)
	for i, line := range lines {
		lines[i] = d.mask.Hide(line)
	}
	d.Console.Say(lines...)
}

func (d *deploy) sayf(format string, args ...any) { d.say(fmt.Sprintf(format, args...)) }

func (d *deploy) sayError(err error) { d.say(strings.Split(err.Error(), "\n")...) }

func (d *deploy) do(ctx context.Context) (int, error) {
	var looks sync.WaitGroup
	looks.Go(func() { d.lookAhead(ctx) })
	err := d.begin(ctx)
	looks.Wait()
	status := 1
	switch {
	case ctx.Err() != nil:
		status, err = interruptedStatus, nil
	case err != nil:
		d.sayError(err)
		err = nil
	default:
		status, err = d.runHelm(ctx)
	}
	if d.run == nil || d.journal.DryRun {
		return status, err
	}
	return d.end(ctx, status), err
}

// begin takes the Lease, reads the records, and has the first rescues act.
func (d *deploy) begin(ctx context.Context) error {
	if d.run == nil {
		return nil
	}
	d.run.Holder = d.journal.Lock(ctx)
	d.readHistory(ctx)
	if err := d.act(ctx, rescue.BeforeHelm); err != nil {
		return err
	}
	if d.run.Holder != nil { // the other run may have got further while this one waited
		d.readHistory(ctx)
	}
	switch r := d.run; {
	case r.History == nil:
	case r.Event == hooks.PreInstall && r.Revision == 1 && !r.Command.On("take-ownership"):
		// A first install has nothing to replace but what is created early, which Helm 4 then refuses to adopt.
		d.command = d.command.Without("force", "force-replace")
	case r.Event == hooks.PreDelete:
		return d.beforeUninstall(ctx)
	}
	return nil
}

// readHistory works out from the records what Helm is going to do.
func (d *deploy) readHistory(ctx context.Context) {
	r := d.run
	var last record.Entry
	if r.History, d.unreadable = r.Store.History(ctx, r.Namespace, r.Name); d.unreadable == nil {
		last = r.History.Last()
	} else {
		r.History = nil
	}
	switch r.Revision = last.Version + 1; {
	case isUninstall(r.Command.Verb()):
		r.Event, r.Revision = hooks.PreDelete, last.Version
	case r.Command.Verb() == "rollback":
		r.Event = hooks.PreRollback
	case r.Command.Verb() == "install" || last.Version == 0 || last.Status == release.StatusUninstalled:
		r.Event = hooks.PreInstall
	default:
		r.Event = hooks.PreUpgrade
	}
}

// beforeUninstall needs no post-renderer, since the record has the objects. Whatever is wrong with it, Helm has the words for.
func (d *deploy) beforeUninstall(ctx context.Context) error {
	r := d.run
	if r.Revision == 0 || r.History.Last().Status == release.StatusUninstalled {
		return nil
	}
	if stored, err := r.History.Load(ctx, r.Revision); err == nil {
		options := d.Options.Graph()
		options.Namespace = r.Namespace
		r.Release, _ = record.Survey(stored.Stream(), options)
	}
	if r.Release == nil {
		return nil
	}
	d.mask.AddSecrets(r.Release.Nodes)
	return d.act(ctx, rescue.BeforeHooks)
}

// plan collects the actions of the rescues of one moment.
func (d *deploy) plan(ctx context.Context, when rescue.Moment) ([]journal.Action, error) {
	var all []journal.Action
	for _, r := range rescues {
		if r.When != when {
			continue
		}
		actions, err := r.Plan(ctx, d.run)
		if err != nil {
			return nil, err
		}
		all = append(all, actions...)
	}
	return all, nil
}

func (d *deploy) act(ctx context.Context, when rescue.Moment) error {
	actions, err := d.plan(ctx, when)
	if err != nil {
		return err
	}
	return d.journal.Perform(ctx, actions...)
}

// runHelm runs the command, and attends to it meanwhile.
func (d *deploy) runHelm(ctx context.Context) (int, error) {
	running, ended := context.WithCancel(context.WithoutCancel(ctx))
	var attendants sync.WaitGroup
	defer attendants.Wait()
	defer ended()
	attendants.Go(func() { d.relaySignals(running) })

	rendering, giveUp := context.WithCancel(ctx)
	defer giveUp()
	call := Call{Render: d.postRenderer(rendering), Stdout: d.Console.Stdout, Stderr: d.Console.Stderr, Signals: d.toHelm, Ended: giveUp}
	if d.run != nil && !d.journal.DryRun {
		call.Stderr = io.MultiWriter(&d.stderr, call.Stderr)
		if d.start(call.Render == nil); call.Render == nil {
			d.journal.Name(ctx, d.run.Revision, "")
		}
		d.watch = d.newWatch(ctx)
		attendants.Go(func() { d.follow(running) })
	}
	return d.Helm.Run(d.command, call)
}

func (d *deploy) relaySignals(ctx context.Context) {
	var lost <-chan struct{}
	if d.journal != nil {
		lost = d.journal.Lost()
	}
	for {
		var signal os.Signal
		select {
		case <-ctx.Done():
			return
		case signal = <-d.World.Signals:
		case <-lost: // SIGTERM could start a rollback
			signal, lost = os.Kill, nil
		}
		select {
		case <-ctx.Done():
		case d.toHelm <- signal:
		}
	}
}

// end clears up once Helm has ended, and returns the exit status. After a signal it has only a few seconds.
func (d *deploy) end(signalled context.Context, status int) int {
	ctx, cancel := journal.Linger(signalled)
	defer cancel()
	defer d.journal.Unlock(ctx)
	d.journal.Confirm(ctx)
	d.run.Written, d.run.Outcome = d.journal.Entries(), d.outcome(ctx, status)
	account := d.conclude(ctx)
	defer d.summarize(ctx, account)
	switch err := d.act(ctx, rescue.AfterHelm); {
	case errors.Is(err, journal.ErrInterrupted):
		d.say("warning: gave up clearing up. What was written early stays, and a retry adopts it")
	case err != nil:
		d.sayError(err)
	}
	return status
}

// A tail keeps the end of what is written to it.
type tail struct {
	mutex sync.Mutex
	text  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	const size = 32 << 10
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-size):]
	return len(p), nil
}

func (t *tail) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return string(t.text)
}
