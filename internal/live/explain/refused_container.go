package explain

import "strings"

// refusedContainer is for a container that the kubelet or the runtime will not start.
var refusedContainer = register(&Kind{
	Reason: "cannot-start",
	Says:   cannotStart,
	Rank:   blocked,
	InContainer: func(l *look, c *Container) []Cause {
		if message, waits := c.waitsFor(configErrors...); waits {
			message, _, _ = strings.Cut(message, " (pod: ")
			return one(cause("the kubelet refuses %s", c).quoting(message).keyed(c.String(), ByPerson))
		}
		end, _ := l.badEnd(c)
		if end == nil || (end.Reason != "StartError" && end.Reason != "ContainerCannotRun") {
			return nil
		}
		message := strings.TrimSuffix(end.Message, ": unknown")
		if _, rest, found := strings.Cut(message, "unable to start container process: "); found {
			message = rest
		}
		return one(cause("%s cannot be started", c).quoting(message).keyed(c.String(), ByPerson))
	},
})

// configErrors are the kubelet's reasons for a container that it cannot put together.
var configErrors = []string{"CreateContainerConfigError", "CreateContainerError", "PostStartHookError"}
