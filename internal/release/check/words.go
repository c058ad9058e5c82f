package check

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hookorder/hookorder/internal/release/graph"
)

// mostNamed is how many names a sentence lists.
const mostNamed = 4

// enumerate joins the first few names for a sentence.
func enumerate(names []string) string {
	switch n := len(names); {
	case n == 1:
		return names[0]
	case n > mostNamed:
		return fmt.Sprintf("%s and %d more", strings.Join(names[:mostNamed-1], ", "), n-mostNamed+1)
	default:
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
}

func namesOf(nodes []*graph.Node) []string {
	names := make([]string, len(nodes))
	for i, n := range nodes {
		names[i] = n.String()
	}
	return names
}

// quoted returns each of some words once, in quotes.
func quoted(words []string) []string {
	words = slices.Compact(slices.Sorted(slices.Values(words)))
	for i, word := range words {
		words[i] = strconv.Quote(word)
	}
	return words
}

// alsoFor ends the message of a finding that stands for other objects too.
func alsoFor(others []*graph.Node) string {
	if len(others) == 0 {
		return ""
	}
	return " The same goes for " + enumerate(namesOf(others)) + "."
}
