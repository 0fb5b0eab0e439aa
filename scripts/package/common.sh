# shellcheck shell=bash
# What the .deb and the tarball share. Sourced by their scripts, at the checkout's top.

for needed in dpkg-shlibdeps patchelf; do
	if ! command -v $needed >/dev/null; then
		echo "Packaging needs $needed: install dpkg-dev and patchelf, or run \`make setup\`." >&2
		exit 1
	fi
done
umask 022
export LC_ALL=C
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The Debian package of each of these files of the compiler's library folder.
packages_of() {
	local file
	for file; do
		file=$(realpath "$file")
		dpkg-query --search "*/$(basename "$(dirname "$file")")/${file##*/}" | cut -d: -f1
	done | sort -u
}

# The paths of the archives that STATIC_LIBRARIES names.
static_libraries() {
	local name
	for name in $STATIC_LIBRARIES; do
		cc -print-file-name="$name"
	done
}

# install_with_libraries PREFIX PROGRAM PATTERN
# Installs PROGRAM with private copies of the shared libraries whose path matches PATTERN. Each
# package that it thereby includes code of gets its licence and a paragraph in third-party/.
install_with_libraries() {
	local prefix=$1 program=$2 pattern=$3 shared static packages package
	local third_party=$prefix/share/doc/imgbuild/third-party

	scripts/package/install install "$prefix" "$program"
	strip "$prefix/bin/imgbuild"
	# An RPATH, unlike a RUNPATH, also holds for the libraries' own libraries. And unlike
	# LD_LIBRARY_PATH, it does not reach the host's programs that imgbuild starts.
	# shellcheck disable=SC2016
	patchelf --force-rpath --set-rpath '$ORIGIN/../lib/imgbuild' "$prefix/bin/imgbuild"

	mapfile -t shared < <(ldd "$program" | grep -oE '/\S+' | grep -E "$pattern")
	mapfile -t static < <(static_libraries)
	install -D -m 644 -t "$prefix/lib/imgbuild" "${shared[@]}"

	packages=$(packages_of "${shared[@]}" "${static[@]}")
	for package in $packages; do
		install -D -m 644 "/usr/share/doc/$package/copyright" "$third_party/$package.copyright"
		# shellcheck disable=SC2016
		dpkg-query --show --showformat='Package: ${Package}\nVersion: ${Version}
Architecture: ${Architecture}\nSource: ${source:Package} (${source:Version})\n\n' \
			"$package:$(dpkg --print-architecture)" >>"$third_party/packages"
	done
}

# Gives every file beneath a folder the same time, so that its archive is reproducible.
fix_times() {
	find "$1" -exec touch --no-dereference --date="@${SOURCE_DATE_EPOCH:-$(date +%s)}" {} +
}
