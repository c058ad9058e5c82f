package kube

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"
)

// This file paces requests: how often one is repeated, and how many are open at once.

// Retry repeats a request while it fails for a passing reason, for about three seconds.
func Retry(ctx context.Context, try func() error) error {
	const firstPause, lastPause = 100 * time.Millisecond, 1600 * time.Millisecond
	err := try()
	for pause := firstPause; pause <= lastPause && Passing(err) && Sleep(ctx, pause); pause *= 2 {
		err = try()
	}
	return err
}

// Sleep waits, and reports whether the context still lives.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}

// FewAtOnce is how many reads are open at a time.
const FewAtOnce = 8

// SideBySide calls a function with each item and its index, so many at once. It returns when all calls have.
func SideBySide[T any](items []T, atOnce int, do func(int, T)) {
	var calls errgroup.Group
	calls.SetLimit(atOnce)
	for i, item := range items {
		calls.Go(func() error {
			do(i, item)
			return nil
		})
	}
	_ = calls.Wait() // none has an error
}
