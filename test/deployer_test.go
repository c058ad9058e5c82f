package test

import (
	"slices"
	"testing"
)

const (
	fixedJob   = " --set migration.enabled=false,faults.fixedJobName=true"
	asDeployer = with + " --post-renderer-args='--deployer=*-deployer'" + fixedJob
)

var (
	shop           = []string{"ClusterRole/shop", "ClusterRoleBinding/shop", "Deployment/shop", "Role/shop", "RoleBinding/shop", "Secret/shop", "ServiceAccount/shop"}
	deployerAndOwn = []string{"ClusterRole/deployer", "ClusterRoleBinding/deployer", "Job/deployer", "ServiceAccount/deployer"}
)

func TestDeployerRightsEndWithIt(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.helm("install" + asDeployer)
		inOrder(r, r.created(), "ClusterRole/deployer-", "ClusterRoleBinding/deployer-", "ServiceAccount/deployer", "Job/deployer", "Deployment/")
		r.holds(shop...)
		for i, url := range []string{"postgres://second", "postgres://third"} {
			r.helm("upgrade" + asDeployer + " --set databaseURL=" + url)
			run := r.ran("deployer", i+2)[i+1]
			equal(r, "the Job's database", run.Env["DATABASE_URL"], url)
			equal(r, "the Job has its rights", run.May("create", "validatingwebhookconfigurations"), true)
			r.holds(shop...)
		}
		r.uninstall()
	})
}

func TestDeployerOnAndOffForALiveRelease(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		r.helm("install --wait --wait-for-jobs" + fixedJob)
		before := r.identities()
		r.helm("upgrade" + asDeployer)
		r.holds(shop...)
		r.helm("upgrade --wait --wait-for-jobs" + with + fixedJob)
		r.holds(slices.Concat(shop, deployerAndOwn)...)
		r.ran("deployer", 3)
		after := r.identities()
		for _, name := range shop {
			equal(r, name, after[name], before[name])
		}
		r.uninstall()
	})
}

func TestFailedDeployerStaysWithoutItsRights(t *testing.T) {
	onHelm(t, "4", func(r *release) {
		contains(r, r.helmFails("install"+asDeployer+failingImage), r.name+"-deployer")
		r.holds("Job/deployer")
		r.helm("upgrade --install" + asDeployer)
		r.holds(shop...)
		r.uninstall()
	})
}
