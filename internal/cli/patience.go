package cli

import (
	"fmt"
	"strings"
	"time"
)

// A patience is the value of --fail-fast: a duration, or in the config also true or false. Zero is off.
type patience time.Duration

const defaultPatience = patience(30 * time.Second)

func (p patience) String() string { return time.Duration(p).String() }

func (p *patience) Type() string { return "duration" }

func (p *patience) Set(text string) error {
	switch duration, err := time.ParseDuration(text); {
	case text == "true":
		*p = defaultPatience
	case text == "false" || text == "null":
		*p = 0
	case err != nil || duration < 0:
		return fmt.Errorf("fail-fast is true, false or a duration such as 30s, not %s", text)
	default:
		*p = patience(duration)
	}
	return nil
}

func (p *patience) UnmarshalJSON(data []byte) error { return p.Set(strings.Trim(string(data), `"`)) }
