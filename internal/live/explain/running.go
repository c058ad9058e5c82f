package explain

// This is for a hook, a Job or an init container that has not ended.
var _ = register(&Kind{
	Reason: "running",
	Says:   notReady,
	Rank:   atWork,
	Usual:  true,
	AtWork: true,
	Rules:  []string{"late-dependency", "missing-right", "subject-namespace", "late-service", "wait-deadlock"},
	InContainer: func(l *look, c *Container) []Cause {
		if c.Status.State.Running == nil || c.isSidecar() || !l.isMeantToEnd(c) {
			return nil
		}
		found := cause("%s has not ended", c)
		found.Key, found.Container = c.String(), c
		return one(found)
	},
})
