package helm

import (
	"regexp"
	"slices"
	"strings"
)

// TakeParameters removes from --set and --set-string the values below a key,
// such as hookorder.target, and returns them by their names below it.
func (c Command) TakeParameters(key string) (Command, map[string]string) {
	taken := map[string]string{}
	var kept []arg
	for _, a := range c.args {
		if a.flag != "set" && a.flag != "set-string" || !strings.Contains(a.value, key+".") {
			kept = append(kept, a)
			continue
		}
		settings := regexp.MustCompile(`(\\.|\{[^}]*\}|[^,])+`).FindAllString(a.value, -1) // split at each comma that Helm splits at
		settings = slices.DeleteFunc(settings, func(setting string) bool {
			below, ours := strings.CutPrefix(setting, key+".")
			if name, value, _ := strings.Cut(below, "="); ours {
				taken[name] = strings.ReplaceAll(value, `\,`, ",")
			}
			return ours
		})
		if len(settings) > 0 {
			kept = append(kept, newFlag(a.flag, strings.Join(settings, ",")))
		}
	}
	c.args = kept
	return c, taken
}
