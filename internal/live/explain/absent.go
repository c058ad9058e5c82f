package explain

var absent = &Kind{Reason: "absent", Says: "is missing", Rank: lacksSomething}

// Absent is the cause for an object that has been applied, and that the cluster does not have.
func Absent(s State) Cause {
	found := absent.Of(s.Ref, "it is part of the release, and not in the cluster")
	found.Awaited = s.Awaited
	return found
}

// IsAbsence reports whether a cause is one of those.
func (c Cause) IsAbsence() bool { return c.Kind == absent }
