# What the two shims share. They set $here, their folder, first.

hookorder=$here/hookorder
[[ -x $hookorder ]] || hookorder=hookorder

# With that folder off PATH, helm and kubectl are the real ones, for hookorder too.
IFS=: read -ra folders <<<"$PATH"
PATH=
for folder in "${folders[@]}"; do
	[[ $folder -ef $here ]] || PATH+=${PATH:+:}$folder
done

# subcommand prints the first argument that is neither a global flag nor its value.
subcommand() {
	while (($#)); do
		case $1 in
		-n | --namespace | --kubeconfig | --context | --kube-context) shift ;;
		-*) ;;
		*) printf '%s\n' "$1" && return ;;
		esac
		shift || true
	done
}
