package manifest

import "strings"

// Body returns a top-level field, also a bulky one that reading has skipped. It
// parses that anew at each call.
func (o *Object) Body(key string) Value {
	v := o.Get(key)
	if v.node != nil {
		v.node = parseBody(v.node)
	}
	return v
}

// BodyEntry is Body(key).Get(entry). It parses no more than that entry where it
// can, so a CRD's names cost nothing like its schema.
func (o *Object) BodyEntry(key, entry string) Value {
	if n := o.Get(key).node; n != nil && n.Tag == bodyTag {
		text, first := n.Value, nextLine(n.Value, 0)
		indent := indentAt(text, first)
		if at := strings.LastIndex(text, "\n"+text[first:first+indent]+entry+":"); at >= 0 && !isTrivia(text[first:]) {
			if root, err := parseWhole(text[at+1 : skipDeeper(text, at+1, indent)]); err == nil && !(Value{root}).Get(entry).IsNull() {
				return Value{root}.Get(entry)
			}
		}
	}
	return o.Body(key).Get(entry)
}

// UnquotedData returns the entries of a Secret or a ConfigMap that YAML reads as something other than text, such as data.port.
func (o *Object) UnquotedData() []string {
	var paths []string
	for _, field := range []string{"data", "stringData", "binaryData"} {
		for key, value := range o.Body(field).Entries() {
			if !value.IsNull() && !value.IsString() {
				paths = append(paths, field+"."+key)
			}
		}
	}
	return paths
}
