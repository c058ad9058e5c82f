package cli

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// endingSignals are those that ask the program to end, less any that it was
// started with ignored, as by nohup.
func endingSignals() []os.Signal {
	return slices.DeleteFunc([]os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP}, signal.Ignored)
}

// interruptible returns a context that the first such signal ends. Later ones
// are ignored, also by the programs that are then started to clean up.
func interruptible(parent context.Context) context.Context {
	ctx, cancel := context.WithCancel(parent)
	received, signals := make(chan os.Signal, 1), endingSignals()
	signal.Notify(received, signals...)
	go func() {
		<-received
		signal.Ignore(signals...)
		cancel()
	}()
	return ctx
}

// forwardSignals returns a context that the first such signal ends, and each
// signal, to be passed on to Helm.
func forwardSignals() (context.Context, <-chan os.Signal) {
	each := make(chan os.Signal, 1)
	signal.Notify(each, endingSignals()...)
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals()...)
	context.AfterFunc(ctx, stop)
	return ctx, each
}
