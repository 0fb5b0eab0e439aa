#include "sandbox/emulator.h"

#include "base/io/file.h"
#include "base/io/process.h"

#include <elf.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TABLE "/proc/sys/fs/binfmt_misc"

/* The header of a 64-bit little-endian ELF executable or shared object, up to its machine. */
#define ELF_MAGIC "\\x7fELF\\x02\\x01\\x01\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x00\\x02\\x00"
#define ELF_MASK                                                                           \
	"\\xff\\xff\\xff\\xff\\xff\\xff\\xff\\x00\\xff\\xff\\xff\\xff\\xff\\xff\\xff\\xff" \
	"\\xfe\\xff\\xff\\xff"

static bool mount_table(void)
{
	return mount("binfmt_misc", TABLE, "binfmt_misc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) ==
	       0;
}

int emulator_register(const char *rule)
{
	int entry = mount_table() ? open(TABLE "/register", O_WRONLY | O_CLOEXEC) : -1;

	if (entry >= 0 && write(entry, rule, strlen(rule)) < 0)
		fd_release(&entry);
	return entry;
}

/* Since Linux 6.7. Earlier kernels refuse the mount, so the host's table is never touched. */
static bool namespaces_have_own_table(void)
{
	pid_t child = (pid_t)syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | SIGCHLD, NULL, NULL,
				     NULL, NULL);

	if (child == 0)
		_exit(!mount_table());
	return child > 0 && process_wait(child) == 0;
}

/* Without the flag F the kernel would look for the emulator inside the image. */
static bool host_emulates(struct arena *arena, const struct platform *platform)
{
	AUTO(error) ignored = { 0 };
	struct str entry, line;

	if (!file_read(arena, arena_printf(arena, TABLE "/qemu-%s", platform->machine), MIB, &entry,
		       &ignored) ||
	    !str_eat_prefix(&entry, "enabled\n"))
		return false;
	while (str_next_line(&entry, &line))
		if (str_eat_prefix(&line, "flags:"))
			return str_contains(line, "F");
	return false;
}

bool emulator_prepare(struct arena *arena, const struct platform *platform, bool has_namespaces,
		      const char **rule, struct error *err)
{
	*rule = NULL;
	if (platform == platform_of_host())
		return true;
	const char *name = arena_printf(arena, "qemu-%s-static", platform->machine),
		   *program = process_find(arena, name);

	if (program && has_namespaces && namespaces_have_own_table()) {
		*rule = arena_printf(
			arena, ":qemu:M::" ELF_MAGIC "\\x%02x\\x00:" ELF_MASK ":%s:OPF",
			streq(platform->machine, "aarch64") ? EM_AARCH64 : EM_X86_64, program);
		return true;
	}
	if (host_emulates(arena, platform))
		return true;
	if (!program) {
		fail(err, FAULT_SYSTEM,
		     "programs for %s need the emulator %s, which is not installed", platform->name,
		     name);
		return fail_hint(err, "install the package qemu-user-static");
	}
	fail(err, FAULT_SYSTEM, "programs for %s need an emulator, and %s", platform->name,
	     has_namespaces
		     ? "a sandbox can have its own only on Linux 6.7 or later, with binfmt_misc"
		     : "a chroot cannot have its own");
	return fail_hint(err, "register %s on the host with the flag F, as systemd-binfmt does",
			 name);
}
