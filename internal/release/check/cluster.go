package check

// These rules are those of the preflight, which asks a cluster. [Run] does not apply them. An error stops a deploy.
var (
	ImmutableField = Rule{
		Name:     "immutable-field",
		Severity: Error,
		Summary:  "The deploy changes a field that cannot change.",
		Help:     "Keep the old value, give the object a new name, or replace it. For a StatefulSet, --fix immutable-field does that and keeps its pods.",
	}
	InvalidObject = Rule{
		Name:     "invalid-object",
		Severity: Error,
		Summary:  "The API server cannot read an object, or finds it invalid.",
		Help:     "Correct the field. One that the server would drop is a warning.",
	}
	Forbidden = Rule{
		Name:     "forbidden",
		Severity: Error,
		Summary:  "The installer lacks a right, or may not grant one.",
		Help:     "Give the installer the rule that the finding names.",
	}
	Denied = Rule{
		Name:     "denied",
		Severity: Error,
		Summary:  "A policy, a webhook or a quota refuses an object or its pods.",
		Help:     "Change the object, or what refuses it. Only the API server's own admission stops a deploy.",
	}
	FieldConflict = Rule{
		Name:     "field-conflict",
		Severity: Error,
		Summary:  "Somebody else manages a field that Helm 4's apply would change.",
		Help:     "Put the live value into the chart, or overwrite it with --force-conflicts.",
	}
	ForeignObject = Rule{
		Name:     "foreign-object",
		Severity: Error,
		Summary:  "An object exists, and is not this release's.",
		Help:     "Give it another name in the chart. If no other release has it, --take-ownership adopts it.",
	}
	RemovedAPI = Rule{
		Name:     "removed-api",
		Severity: Error,
		Summary:  "The cluster does not serve a kind or a version that the chart or Helm's record has.",
		Help:     "Use a version that is served. The plugin helm-mapkubeapis rewrites a record.",
	}
	RecordTooLarge = Rule{
		Name:     "record-too-large",
		Severity: Error,
		Summary:  "The release is too large for Helm to store.",
		Help:     "Helm keeps the chart's files with each revision, in 1 MiB. List those that no template reads in .helmignore.",
	}
	StaleCRD = Rule{
		Name:     "stale-crd",
		Severity: Warning,
		Summary:  "A CRD in the cluster lacks something that the chart's crds/ folder has.",
		Help:     "An upgrade leaves that folder alone. Apply it with kubectl.",
	}
	DeletesData = Rule{
		Name:     "deletes-data",
		Severity: Warning,
		Summary:  "An upgrade or a rollback deletes a claim, a CRD or a Namespace.",
		Help:     "To keep it, annotate the live object with helm.sh/resource-policy=keep.",
	}
	RegeneratedSecret = Rule{
		Name:     "regenerated-secret",
		Severity: Warning,
		Summary:  "A Secret in the cluster gets a newly generated value.",
		Help:     "What has stored the old value, such as a database, refuses the new one. Keep it with lookup, or set a fixed value.",
	}
	FailedRevision = Rule{
		Name:     "failed-revision",
		Severity: Warning,
		Summary:  "A rollback restores a revision that has failed, or a failed revision's changes outlive an upgrade.",
		Help:     "Roll back to the last revision that has succeeded.",
	}
)

// The preflight finds these two as well.
var (
	ImmutableJob     = immutableJob.Name
	MissingReference = missingReference.Name
)

// ClusterRules lists the rules that only the preflight applies.
func ClusterRules() []Rule {
	return []Rule{
		ImmutableField, InvalidObject, Forbidden, Denied, FieldConflict, ForeignObject, RemovedAPI, RecordTooLarge,
		StaleCRD, DeletesData, RegeneratedSecret, FailedRevision,
	}
}
