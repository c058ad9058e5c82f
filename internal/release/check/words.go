package check

import (
	"fmt"
	"strings"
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
