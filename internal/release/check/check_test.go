package check_test

import (
	"testing"

	"github.com/hookorder/hookorder/test/fixture"
)

func TestFindings(t *testing.T) { fixture.Findings(t) }
