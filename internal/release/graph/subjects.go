package graph

import (
	"cmp"
	"iter"
	"strings"

	"github.com/hookorder/hookorder/internal/release/manifest"
)

// A Subject is the accounts that an entry of a binding covers.
type Subject struct {
	Namespace string // "" if unknown
	Name      string // "" for a group: every account of the namespace
}

// allAccounts is the subject of the groups that hold every account.
var allAccounts = Subject{}

// AccountUser is how an account is written as a User, before NAMESPACE:NAME.
const AccountUser = "system:serviceaccount:"

// Subjects yields the entries of a binding that cover accounts, in any form.
func (n *Node) Subjects() iter.Seq2[manifest.Path, Subject] {
	return func(yield func(manifest.Path, Subject) bool) {
		if n.Class() != Bindings {
			return
		}
		for path, entry := range n.Get().Find(manifest.Path{"subjects", "[]"}) {
			namespace := cmp.Or(entry.Get("namespace").Text(), n.Key.Namespace)
			if s, ok := parseSubject(entry.Get("kind").Text(), entry.Get("name").Text(), namespace); ok && !yield(path, s) {
				return
			}
		}
	}
}

// Grantees yields the entries through which an object gives rights to accounts:
// a binding's subjects, or the users and groups of a security constraint.
func (n *Node) Grantees() iter.Seq2[manifest.Path, Subject] {
	if !n.Is(SCC) {
		return n.Subjects()
	}
	return func(yield func(manifest.Path, Subject) bool) {
		for _, list := range [][2]string{{"users", "User"}, {"groups", "Group"}} {
			for path, name := range n.Get().Find(manifest.Path{list[0], "[]"}) {
				if s, ok := parseSubject(list[1], name.Text(), ""); ok && !yield(path, s) {
					return
				}
			}
		}
	}
}

func parseSubject(kind, name, namespace string) (Subject, bool) {
	switch kind {
	case "ServiceAccount":
		return Subject{namespace, name}, name != ""
	case "User":
		account, ok := strings.CutPrefix(name, AccountUser)
		namespace, name, _ := strings.Cut(account, ":")
		return Subject{namespace, name}, ok && name != ""
	case "Group":
		if namespace, ok := strings.CutPrefix(name, "system:serviceaccounts:"); ok {
			return Subject{Namespace: namespace}, namespace != ""
		}
		return allAccounts, name == "system:serviceaccounts" || name == "system:authenticated"
	}
	return Subject{}, false
}

// indexSubjects adds a binding or a security constraint to the set of each subject that it has.
func (g *Graph) indexSubjects(n *Node) {
	for path, s := range n.Grantees() {
		ref := Ref{Relation: Grants, From: n, Field: path, To: g.referent(n.Key)}
		for _, s := range []Subject{s, {everywhere, s.Name}} {
			if g.grants[s] == nil {
				g.grants[s] = g.newReferent()
			}
			g.grants[s].Refs = append(g.grants[s].Refs, ref)
		}
	}
}

// grantsOf returns references to the sets of bindings that cover an account.
func (g *Graph) grantsOf(account Key) []Ref {
	subjects := []Subject{{everywhere, account.Name}, {Namespace: everywhere}}
	if account.Namespace != "" {
		subjects = []Subject{{account.Namespace, account.Name}, {Name: account.Name}, {Namespace: account.Namespace}, allAccounts}
	}
	var refs []Ref
	for _, s := range subjects {
		if set := g.grants[s]; set != nil {
			refs = append(refs, Ref{To: set})
		}
	}
	return refs
}

// Accounts returns the accounts of the release that a subject names.
func (g *Graph) Accounts(s Subject) []*Node { return g.Find(Key{ServiceAccount, s.Namespace, s.Name}) }

// A StraySubject has the name of an account of the release, but not its namespace.
type StraySubject struct {
	Binding  *Node
	Field    manifest.Path
	Subject  Subject
	Accounts []*Node // of that name; there is at least one
}

// StraySubjects finds the subjects that miss the account that they seem to
// mean, where no other subject of the binding covers it. The account default is
// in every namespace, so it is never missed.
func (g *Graph) StraySubjects(binding *Node) []StraySubject {
	var strays []StraySubject
	covered := map[Subject]bool{}
	for path, s := range binding.Subjects() {
		// Only a ClusterRoleBinding has no namespace to lend to a subject that lacks one.
		hits := len(g.Accounts(s)) > 0 && (s.Namespace != "" || binding.Is(RoleBinding))
		switch accounts := g.Accounts(Subject{Name: s.Name}); {
		case s.Name == "":
			covered[s] = true
		case hits:
			covered[Subject{Name: s.Name}] = true
		case s.Name != "default" && len(accounts) > 0 && accounts[0].Key.Namespace != "":
			strays = append(strays, StraySubject{binding, path, s, accounts})
		}
	}
	kept := strays[:0]
	for _, s := range strays {
		if !covered[allAccounts] && !covered[Subject{Name: s.Subject.Name}] && !covered[Subject{Namespace: s.Accounts[0].Key.Namespace}] {
			kept = append(kept, s)
		}
	}
	return kept
}

// ToGroup reports whether the reference is a grant to a group of accounts.
func (r Ref) ToGroup() bool {
	return r.Field[0] == "groups" || r.From.Get(r.Field...).Get("kind").Text() == "Group"
}
