package cluster

import (
	"fmt"
	"os/exec"
	"syscall"
)

// Isolate has a command start as process 1 of new user, mount, network and process namespaces. All that it starts ends with it.
func Isolate(cmd *exec.Cmd) {
	ids := []syscall.SysProcIDMap{{Size: 65536}}
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS | syscall.CLONE_NEWNET | syscall.CLONE_NEWPID | syscall.CLONE_NEWUTS,
		UidMappings: ids, GidMappings: ids, GidMappingsEnableSetgroups: true, Pdeathsig: syscall.SIGKILL,
	}
}

// furnish gives those namespaces folders and a bridge of their own, and makes the machine's cgroups and kernel settings read-only in them.
func furnish() error {
	const script = `set -e
		test "$(ip -o link | wc -l)" = "$(ip -o link | grep -c 'state DOWN')" # never on the machine's own network
		mount --make-rprivate /
		mount -t proc proc /proc
		for folder in /run /var/log /var/lib; do mount -t tmpfs none $folder; done
		grep -E ' cgroup2? ' /proc/mounts | while read -r _ folder _; do mount -o remount,bind,ro "$folder"; done
		mkdir /run/proc && mount -t proc proc /run/proc # runc may mount a proc only while one is in full view
		for folder in /proc/sys/vm /proc/sys/kernel; do mount --bind $folder $folder; mount -o remount,bind,ro $folder; done
		for file in /dev/kmsg /etc/resolv.conf; do mount --bind /dev/null $file; done
		mount --make-rshared /
		hostname node
		ip link set lo up
		ip link add pods type bridge && ip address add ` + gateway + `/16 dev pods && ip link set pods up
		ip route add 10.96.0.0/16 dev pods`
	if out, err := exec.Command("sh", "-c", script).CombinedOutput(); err != nil {
		return fmt.Errorf("furnishing the node's namespaces: %w: %s", err, out)
	}
	return nil
}
