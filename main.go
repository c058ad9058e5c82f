// Hookorder is a Helm post-renderer that has RBAC and ServiceAccounts installed
// ahead of the Jobs and workloads that use them.
package main

import (
	"os"

	"github.com/hookorder/hookorder/internal/cli"
)

func main() { os.Exit(cli.Main()) }
