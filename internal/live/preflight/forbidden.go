package preflight

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hookorder/hookorder/internal/live/kube"
	"github.com/hookorder/hookorder/internal/release/check"
	"github.com/hookorder/hookorder/internal/release/cure"
	"github.com/hookorder/hookorder/internal/release/graph"
)

var (
	lackedRight = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`User "(.*?)" cannot (\w+) resource "(.*?)" in API group "(.*?)"`)
	})
	escalation = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?s)user "(.*?)" .*is attempting to grant RBAC permissions not currently held:\n(.*)`)
	})
)

// rightsGrounds are what a hook would write to give the installer a right.
func rightsGrounds() []ground {
	byHooksOnly := func(*step) bool { return false }
	return []ground{
		{graph.Role, "roles", byHooksOnly},
		{graph.ClusterRole, "clusterroles", byHooksOnly},
		{graph.RoleBinding, "rolebindings", byHooksOnly},
		{graph.ClusterRoleBinding, "clusterrolebindings", byHooksOnly},
	}
}

func (q *inquiry) readForbidden(s *step, status metav1.Status) (*refusal, bool) {
	// A binding is judged by the rules of its role, as they are then.
	role := graph.Key{Type: graph.Type{Group: graph.Role.Group, Kind: s.node.Get("roleRef", "kind").Text()}, Name: s.node.Get("roleRef", "name").Text()}
	if role.Type == graph.Role {
		role.Namespace = s.ref.Namespace
	}
	bindsChangedRole := slices.ContainsFunc(q.byKey[role], (*step).mayChange)
	lacksRole := status.Reason == metav1.StatusReasonNotFound && s.node.Class() == graph.Bindings && strings.Contains(status.Message, "roles.rbac")

	var f check.Finding
	lacked, granted := lackedRight().FindStringSubmatch(status.Message), escalation().FindStringSubmatch(status.Message)
	switch {
	case lacked != nil:
		f = q.lacksRight(s, lacked[1], graph.Right{Verb: lacked[2], Resource: lacked[3], Group: lacked[4]})
	case (granted != nil || lacksRole) && bindsChangedRole:
		return nil, true
	case granted != nil:
		f = grantsTooMuch(s, granted[1], granted[2])
	case lacksRole:
		f = found(check.Forbidden, s.node, fmt.Sprintf("names %s, which does not exist: the installer may not bind that", role), nil,
			cure.Advice("create the role, or correct the name"))
	default:
		return nil, false
	}
	// A controller may give its creator rights in a new namespace.
	if q.createsNamespace(s.ref.Namespace) || q.mayGainRights() {
		return nil, true
	}
	return &refusal{Finding: f, grounds: rightsGrounds()}, true
}

func (q *inquiry) lacksRight(s *step, user string, right graph.Right) check.Finding {
	where := "in the cluster"
	if s.ref.Namespace != "" {
		where = "in " + s.ref.Namespace
	}
	// These are all that Helm needs in the life of a release, so that one grant is enough.
	verbs := []string{"get", "list", "watch", "create", "patch", "delete"}
	if right.Verb == string(kube.Update) {
		verbs = append(verbs, right.Verb)
	}
	heading := fmt.Sprintf("is refused: the user %s may not %s %s %s", user, right.Verb, right.Resource, where)
	return found(check.Forbidden, s.node, heading, nil, cure.Grant{Group: right.Group, Resource: right.Resource, Verbs: verbs, User: user})
}

func grantsTooMuch(s *step, user, rules string) check.Finding {
	var rows []check.Row
	for rule := range strings.Lines(rules) {
		rows = append(rows, check.Row{Name: strings.TrimSpace(rule)})
	}
	return found(check.Forbidden, s.node, "grants rights that the user "+user+" does not have", rows,
		cure.Advice("give "+user+" those rights"), cure.Advice("take them out of the chart"))
}
