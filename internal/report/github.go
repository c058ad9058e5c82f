package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/hookorder/hookorder/postrender"
)

// GitHub writes the findings as workflow commands, which annotate a pull request.
func (r Report) GitHub(w io.Writer) error {
	message := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	var out strings.Builder
	for _, release := range r.Releases {
		for _, f := range release.Findings {
			command := string(f.Severity)
			if f.Severity == postrender.SeverityNote {
				command = "notice"
			}
			where := ""
			if file, line := release.locate(f); file != "" {
				where = fmt.Sprintf("file=%s,line=%d,", property.Replace(Plain(fromHere(file))), max(line, 1))
			}
			fmt.Fprintf(&out, "::%s %stitle=%s::%s\n", command, where, f.Rule, message.Replace(Plain(f.Message)+"\nfix: "+Plain(release.remedy(f))))
		}
	}
	for _, notice := range r.notices() {
		out.WriteString("::notice title=hookorder::" + message.Replace(Plain(notice)) + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
