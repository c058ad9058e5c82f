package postrender_test

import (
	"bytes"
	"fmt"
	"log"

	"github.com/hookorder/hookorder/postrender"
)

// With Helm's SDK, set a Renderer as the PostRenderer of an install or upgrade
// action, and Helm makes this call.
func ExampleRenderer() {
	out, err := postrender.Renderer{}.Run(bytes.NewBufferString(`---
apiVersion: v1
kind: ServiceAccount
metadata: {name: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: shop}
`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(out)
	// Output:
	// ---
	// apiVersion: rbac.authorization.k8s.io/v1
	// kind: Role
	// metadata: {name: shop}
	// ---
	// apiVersion: v1
	// kind: ServiceAccount
	// metadata: {name: shop}
}
