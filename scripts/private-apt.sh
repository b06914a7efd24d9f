# The fetch scripts source this. It uses this system's apt sources with a state
# of its own, so it installs nothing, needs no root, and serves any architecture.

fail() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# read_arguments ARCH DIR sets arch and dir.
read_arguments() {
	case $#:${1-} in
	2:amd64 | 2:arm64) ;;
	*)
		echo "usage: ${0##*/} amd64|arm64 DIR" >&2
		exit 2
		;;
	esac
	arch=$1
	dir=$2
}

private_apt() { apt-get -c "$state/apt.conf" -qq "$@"; }

# open_apt ADVICE reads the lists of packages for $arch into $state, a directory
# that lasts until the script ends. ADVICE is for a system without apt.
open_apt() {
	for tool in apt-get apt-cache dpkg-deb; do
		command -v $tool >/dev/null || fail "$tool is missing; $1"
	done
	mkdir -p "$dir"
	state=$(mktemp -d "$(cd "$dir" && pwd)/apt.XXXXXX")
	trap 'rm -rf "$state"' EXIT
	trap 'exit 130' HUP INT TERM
	mkdir -p "$state/lists/partial" "$state/cache/archives/partial"
	: >"$state/status"
	# The system's hooks would clean and refresh the system's own caches.
	cat >"$state/apt.conf" <<-EOF
		Dir::State "$state";
		Dir::State::Lists "$state/lists";
		Dir::State::status "$state/status";
		Dir::Cache "$state/cache";
		APT::Architecture "$arch";
		#clear APT::Architectures;
		APT::Architectures { "$arch"; };
		APT::Sandbox::User "$(id -un)";
		Acquire::Languages "none";
		#clear APT::Update::Pre-Invoke;
		#clear APT::Update::Post-Invoke;
		#clear APT::Update::Post-Invoke-Success;
	EOF
	# One source that fails does no harm, if another has the packages.
	private_apt update || true
}

# prefer_backports makes Debian's backports the first choice. Unless the system
# lists them itself, they come from the mirror that it has for its release.
prefer_backports() {
	release=$(private_apt indextargets --format '$(CODENAME) $(REPO_URI)' 'Identifier: Packages' 'Label: Debian' | grep -E '^[a-z]+ ' | head -n 1)
	[ -n "$release" ] || fail "apt's sources have no release of Debian"
	backports=${release%% *}-backports
	if [ -z "$(private_apt indextargets "Codename: $backports")" ]; then
		eval "$(apt-config shell system_list Dir::Etc::sourcelist/f)"
		[ ! -f "$system_list" ] || cp "$system_list" "$state/sources.list"
		printf '\ndeb %s %s main\n' "${release#* }" "$backports" >>"$state/sources.list"
		echo "Dir::Etc::sourcelist \"$state/sources.list\";" >>"$state/apt.conf"
		private_apt update || true
	fi
	printf 'Package: *\nPin: release n=%s\nPin-Priority: 990\n' "$backports" >"$state/preferences"
	echo "Dir::Etc::preferences \"$state/preferences\";" >>"$state/apt.conf"
}

# linux_package FLAVOUR prints the name of one, such as cloud or rt, or nothing if there is none.
linux_package() {
	series=6.12 # the first long-term kernel with EEVDF
	packages=$(apt-cache -c "$state/apt.conf" search --names-only "^linux-image-[0-9].*-$1-$arch\$" | cut -d ' ' -f 1 | sort -V)
	package=$(echo "$packages" | grep -F "linux-image-$series." | tail -n 1)
	echo "${package:-$(echo "$packages" | tail -n 1)}"
}

# unpack PACKAGE... puts the packages' files in $state/files.
unpack() {
	echo "Fetching $* for $arch" >&2
	(cd "$state/cache/archives" && private_apt download "$@")
	extract_archives
}

# unpack_with_dependencies is unpack, and adds all that the packages depend on.
unpack_with_dependencies() {
	echo "Fetching $* for $arch" >&2
	private_apt install --download-only --no-install-recommends "$@"
	extract_archives
}

extract_archives() {
	for archive in "$state"/cache/archives/*.deb; do
		dpkg-deb -x "$archive" "$state/files"
	done
}
