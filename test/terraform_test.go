package test

import (
	"fmt"
	"path/filepath"
	"testing"
)

// useTerraform declares the release for OpenTofu and the real Helm provider, with more attributes.
func (r *release) useTerraform(attributes string) {
	bin := binDir(programs(r, "opentofu-")[0])
	r.write("tofurc", fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}\n", filepath.Join(bin, "..", "plugins")))
	r.write("main.tf", fmt.Sprintf(`
terraform {
  required_providers { helm = { source = "registry.terraform.io/hashicorp/helm" } }
}
provider "helm" { kubernetes = { config_path = %q } }
resource "helm_release" "it" {
  name      = %q
  namespace = %[2]q
  chart     = "./%s"
  %s
}
`, r.Kubeconfig, r.name, r.chart, attributes))
	r.env = append(r.env, "TF_CLI_CONFIG_FILE="+r.home+"/tofurc", "TF_CLI_ARGS=-no-color", "CHECKPOINT_DISABLE=1")
	r.run("mkdir -p bin; ln -sf " + bin + "/tofu bin/tofu; bin/tofu init")
}

func TestTerraformDestroyLeavesNothing(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		r.useTerraform(`postrender = { binary_path = "` + binary + `" }`)
		r.run("bin/tofu apply -auto-approve")
		r.createdInOrder()
		r.run("bin/tofu destroy -auto-approve")
		r.holds()
	})
}

func TestTerraformUpgradesAStaticChart(t *testing.T) {
	onHelm(t, "3.19", func(r *release) {
		for i, url := range []string{"postgres://first", "postgres://second"} {
			r.run("helm template $REL charts/testchart -n $REL --set deployer.enabled=false,databaseURL=" + url + earlyMigration + " | hookorder chart frozen")
			r.chart = "frozen"
			r.useTerraform("")
			r.run("bin/tofu apply -auto-approve")
			r.ran("migrate", i+1)
		}
	})
}
