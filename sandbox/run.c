/* The host's side of a sandboxed command: starting it, and holding it to its limits. */
#include "sandbox/sandbox.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "base/text/units.h"
#include "oci/image/config.h"
#include "oci/tree/content.h"
#include "sandbox/jail.h"
#include "sandbox/meter.h"
#include "sandbox/seccomp.h"
#include "sandbox/uniform/responder.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define KEPT_OUTPUT (16 * KIB)
#define SHOWN_LINES 20
#define HOSTS "127.0.0.1\tlocalhost\n::1\tlocalhost ip6-localhost ip6-loopback\n"
#define SUPERVISORS 1 /* jail_main() shares the cgroup with its command */

struct running {
	const struct sandbox_settings *settings;
	pid_t pid; /* zero once it has been waited for */
	int output, channel;
	struct meter meter;
	struct responder responder;
	const struct sandbox *tracked;	       /* once the command may have touched its root */
	const struct sandbox_scratch *growing; /* if it must keep to its budget */
	struct shared_quota *quota;	       /* once it is joined */
	struct prepared_mounts mounts;
	struct buf recent;
	enum report_kind shown_as;
	size_t reported; /* how much of it the reporter has seen */
};

static int stop(struct running *running)
{
	int pid = running->pid;

	running->pid = 0;
	kill(pid, running->settings->isolation == ISOLATION_CHROOT ? SIGTERM : SIGKILL);
	return process_wait(pid);
}

static void running_release(struct running *running)
{
	if (running->pid > 0)
		stop(running);
	bool saw_no_link = responder_has_answered_all(&running->responder) &&
			   !running->responder.has_seen_link;

	responder_release(&running->responder);
	prepared_mounts_release(&running->mounts);
	if (running->tracked)
		tracker_end(running->tracked->dir.tracker, running->tracked->tree,
			    running->tracked->stamps, !saw_no_link);
	fd_release(&running->output);
	fd_release(&running->channel);
	buf_release(&running->recent);
	meter_release(&running->meter);
	if (running->quota)
		shared_quota_leave(running->quota);
}

static bool step_failed(const char *reason, struct error *err)
{
	err->reason = reason;
	return false;
}

static struct strings environment(struct arena *arena, const struct sandbox_settings *settings,
				  const struct sandbox_command *command,
				  const struct identity *user)
{
	struct strings env = { 0 };

	strings_extend(arena, &env, &STRINGS("LC_ALL=C.UTF-8", "TZ=UTC"));
	strings_push(arena, &env, "PATH=" DEFAULT_PATH);
	strings_pushf(arena, &env, "HOME=%s", user->home);
	strings_pushf(arena, &env, "SOURCE_DATE_EPOCH=%" PRId64, settings->epoch);
	if (command->is_like_container) {
		/* The order of a set's members gets into bytecode, and the time into a commit's id.
		 */
		strings_push(arena, &env, "PYTHONHASHSEED=0");
		strings_pushf(arena, &env, "GIT_AUTHOR_DATE=@%" PRId64 " +0000", settings->epoch);
		strings_pushf(arena, &env, "GIT_COMMITTER_DATE=@%" PRId64 " +0000",
			      settings->epoch);
	}
	if (settings->is_uniform) /* without it, TeX's programs take the date from the clock */
		strings_push(arena, &env, "FORCE_SOURCE_DATE=1");
	vec_each (pair, &command->env)
		pairs_set(arena, &env, *pair);
	if (command->recorder)
		tools_set_variables(arena, SANDBOX_PRIVATE, &env);
	return env;
}

static bool find_program(struct arena *arena, const struct sandbox *sandbox, const char *name,
			 const char *search_path, const char **out, struct error *err)
{
	AUTO_FD root = open(sandbox->root, O_PATH | O_DIRECTORY | O_CLOEXEC);

	*out = name;
	if (strchr(name, '/'))
		return true;
	for (struct str rest = str_from(search_path), folder; str_next(&rest, ':', &folder);) {
		*out = arena_printf(arena, "%.*s/%s", STR_ARG(folder), name);
		AUTO_FD program = file_open_under(root, *out, O_PATH, 0, RESOLVE_IN_ROOT);

		if (program >= 0)
			return true;
	}
	fail(err, FAULT_STEP, "the image has no program \"%s\" in its PATH", name);
	error_set_hint(err, "add the package that provides it");
	return step_failed("exit", err);
}

static bool make_plan(struct arena *arena, const struct sandbox *sandbox,
		      const struct sandbox_command *command, struct jail_plan *plan,
		      struct error *err)
{
	const struct sandbox_settings *settings = sandbox->settings;
	struct identity *user = arena_new(arena, struct identity);

	if (!accounts_resolve(arena, sandbox->tree, settings->store, command->user, user, err))
		return false;
	struct strings env = environment(arena, settings, command, user);

	*plan = (struct jail_plan){
		.isolation = settings->isolation,
		.root = sandbox->root,
		.argv = strings_terminated(arena, &command->argv),
		.env = strings_terminated(arena, &env),
		.workdir = command->workdir ?: "/",
		.user = user,
		.on_one_cpu = command->on_one_cpu,
		.is_interactive = command->terminal,
		.emulator = sandbox->emulator,
		.is_varied = settings->is_varied,
		.has_terminals = command->is_like_container,
		.has_docker_rights =
			command->has_docker_rights && settings->isolation == ISOLATION_NAMESPACES,
	};
	if (settings->is_uniform && !responder_compile(arena, &plan->handed_over, err))
		return false;
	if (command->recorder)
		plan->endpoints = command->recorder->endpoints;
	return find_program(arena, sandbox, plan->argv[0], pairs_get(&env, "PATH"), &plan->program,
			    err) &&
	       seccomp_compile(arena, settings->isolation, &plan->seccomp, err);
}

static void add_file(struct arena *arena, struct sandbox_mounts *mounts, const char *path,
		     struct str content)
{
	vec_push(arena, mounts,
		 { .kind = MOUNT_FILE, .target = path, .mode = 0644, .content = content });
}

/* An image that names localhost itself keeps its own file, and a step may then edit it. */
static bool add_hosts(struct arena *arena, const struct sandbox *sandbox,
		      struct sandbox_mounts *mounts, struct error *err)
{
	struct str own;

	if (!tree_read_file(arena, sandbox->tree, sandbox->settings->store, "/etc/hosts", &own,
			    err))
		return false;
	if (!str_contains(own, "localhost"))
		add_file(arena, mounts, "/etc/hosts",
			 str_from(arena_printf(arena, HOSTS "%.*s", STR_ARG(own))));
	return true;
}

static bool plan_mounts(struct arena *arena, struct running *running, const struct sandbox *sandbox,
			const struct sandbox_command *command, struct jail_plan *plan,
			struct error *err)
{
	const struct mount_site site = { .root = sandbox->root,
					 .scratch = sandbox->dir.path,
					 .store = sandbox->settings->store,
					 .jobs = sandbox->settings->jobs };
	struct sandbox_mounts *mounts = arena_new(arena, struct sandbox_mounts);

	if (plan->isolation != ISOLATION_NAMESPACES) {
		if (!command->mounts.len && !command->recorder)
			return true;
		fail(err, FAULT_SYSTEM, "a step with %s cannot run in a chroot",
		     command->mounts.len ? "mounts" : "a network");
		return fail_hint(err, "give this container the right to make namespaces");
	}
	vec_each (mount, &command->mounts)
		vec_push(arena, mounts, *mount);
	if (command->is_like_container && !add_hosts(arena, sandbox, mounts, err))
		return false;
	if (command->recorder) {
		const struct tool_files files =
			tools_files(arena, SANDBOX_PRIVATE, &command->recorder->tools);

		vec_each (file, &files)
			add_file(arena, mounts, file->path, file->content);
	}
	if (!mounts_prepare(&running->mounts, &site, mounts, err))
		return false;
	plan->mounts = running->mounts.items.items;
	plan->mount_count = running->mounts.items.len;
	return true;
}

/* If the jail sent no sockets it has failed, and judge() will say why. */
static bool start_recorder(const struct running *running, const struct jail_plan *plan,
			   struct recorder *recorder, struct error *err)
{
	int sockets[MAX_ENDPOINTS];

	return !recorder ||
	       !jail_receive_descriptors(running->channel, sockets, plan->endpoints.len) ||
	       recorder_serve(recorder, sockets, err);
}

static bool start_responder(struct running *running, const struct jail_plan *plan,
			    struct error *err)
{
	int listener;

	return !plan->handed_over.len ||
	       !jail_receive_descriptors(running->channel, &listener, 1) ||
	       responder_start(&running->responder, listener, err);
}

static void warn_if_unanswered(const struct running *running)
{
	const struct responder *responder = &running->responder;
	static atomic_bool has_warned;

	if (!running->settings->is_uniform || responder_has_answered_all(responder) ||
	    atomic_exchange(&has_warned, true))
		return;
	report(running->settings->reporter, REPORT_WARNING,
	       "commands see this host's own order of folders and uname, so another host may build "
	       "another digest: %s",
	       responder->is_running ? "answering for the kernel needs the capability SYS_PTRACE"
				     : "this kernel or container allows no seccomp listener");
}

/* A build runs many commands, and the machine stays the same. */
static void warn_once(const struct running *running, enum limit limit)
{
	static atomic_bool warned[LIMIT_COUNT];
	AUTO(arena) scratch = { 0 };
	const char *warning =
		meter_warning(&scratch, &running->meter, &running->settings->limits, limit);

	if (warning && !atomic_exchange(&warned[limit], true))
		report(running->settings->reporter, REPORT_WARNING, "%s", warning);
}

static bool impose_limits(struct running *running, const struct sandbox *sandbox, struct error *err)
{
	struct meter *meter = &running->meter;

	meter_open(meter, &running->settings->limits, SUPERVISORS);
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++) {
		if ((limit == LIMIT_DISK || limit == LIMIT_INODES) && !sandbox->dir.in_memory)
			meter_waive(meter, limit,
				    "a quota needs --isolation namespaces, and memory for twice "
				    "the image");
		warn_once(running, limit);
	}
	if (!meter->limits.disk && !meter->limits.inodes)
		return true;
	struct limits room = meter->limits;

	if (room.inodes) /* mount points are made later, and are not the command's doing */
		room.inodes += running->mounts.missing.len;
	running->quota = sandbox->quota;
	return shared_quota_join(running->quota, sandbox->dir.path, &room, &meter->quota, err);
}

static bool within_limits(const struct running *running, enum limit hit, struct error *err)
{
	if (hit == LIMIT_NONE)
		return true;
	fail(err, FAULT_STEP, "hit the limit %s = %s", limit_name(hit),
	     limits_format(&running->meter.limits, hit).text);
	error_set_hint(
		err, "raise it in the recipe's [limits]%s",
		hit == LIMIT_MEMORY && running->quota
			? "; under disk or inodes, the files that a step writes count as memory"
			: "");
	return step_failed(limit_name(hit), err);
}

static bool start(struct running *running, struct jail_plan *plan,
		  const struct sandbox_command *command, struct error *err)
{
	bool in_namespaces = plan->isolation == ISOLATION_NAMESPACES;
	AUTO_FD input = memfd_create("input", MFD_CLOEXEC);
	int output[2] = { -1, -1 }, channel[2] = { -1, -1 };
	bool connected = input >= 0 && pipe2(output, O_CLOEXEC) == 0 &&
			 socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, channel) == 0;
	AUTO_FD their_output = output[1];
	AUTO_FD their_channel = channel[1];

	running->output = output[0];
	running->channel = channel[0];
	/* Any user inside may open the pipe again, as /dev/stderr. */
	if (!connected || fchmod(their_output, 0666) != 0)
		return fail_errno(err, "cannot connect to the sandbox");
	if (!fd_write_all(input, command->input.ptr, command->input.len, err))
		return false;
	lseek(input, 0, SEEK_SET);
	plan->open_files = running->meter.limits.open_files;
	plan->input = command->terminal ? *command->terminal : input;
	plan->output = their_output;
	plan->channel = their_channel;
	running->pid = (pid_t)syscall(SYS_clone, (in_namespaces ? JAIL_NAMESPACES : 0) | SIGCHLD,
				      NULL, NULL, NULL, NULL);
	if (running->pid == 0)
		jail_main(plan);
	if (running->pid < 0)
		return fail_errno(err, "cannot start the sandbox");
	return (!in_namespaces || isolation_share_ids(running->pid, err)) &&
	       cgroup_add(&running->meter.cgroup, running->pid, err) &&
	       fd_write_all(running->channel, "", 1, err);
}

static void remember(struct running *running, const char *bytes, size_t len)
{
	struct buf *recent = &running->recent;
	struct str line, rest;

	buf_append(recent, bytes, len);
	while (str_cut(str_skip(buf_str(recent), running->reported), '\n', &line, &rest)) {
		report(running->settings->reporter, running->shown_as, "  %.*s", STR_ARG(line));
		running->reported += line.len + 1;
	}
	if (recent->len <= 2 * KEPT_OUTPUT)
		return;
	size_t dropped = recent->len - KEPT_OUTPUT;

	memmove(recent->data, recent->data + dropped, KEPT_OUTPUT);
	buf_truncate(recent, KEPT_OUTPUT);
	running->reported -= dropped < running->reported ? dropped : running->reported;
}

/* The supervisor holds the pipe open, so its end means that the whole sandbox has ended. */
static bool watch(struct running *running, struct sink sink, struct error *err)
{
	char chunk[16 * KIB];

	while (within_limits(running, meter_poll(&running->meter), err)) {
		if (running->growing && !sandbox_scratch_fits(running->growing, err))
			return false;
		if (running->tracked)
			tracker_poll(running->tracked->dir.tracker);
		if (poll(&(struct pollfd){ running->output, POLLIN }, 1, METER_INTERVAL_MS) <= 0)
			continue;
		ssize_t len = read(running->output, chunk, sizeof(chunk));

		if (len <= 0)
			return true;
		running->meter.printed += len;
		remember(running, chunk, len);
		if (sink.write && !sink_write(sink, chunk, len, err))
			return false;
	}
	return false;
}

static bool judge(struct running *running, const struct jail_plan *plan, struct error *err)
{
	int status = process_wait(running->pid);
	struct jail_report setup;

	running->pid = 0;
	if (!within_limits(running, meter_verdict(&running->meter), err))
		return false;
	if (recv(running->channel, &setup, sizeof(setup), MSG_DONTWAIT) == sizeof(setup)) {
		const char *subject = streq(setup.action, "start the program") ? plan->program
				      : streq(setup.action, "enter the working folder")
					      ? plan->workdir
					      : NULL;

		errno = setup.error_number;
		if (starts_with(setup.action, JAIL_MOUNTING) &&
		    (errno == ENOTDIR || errno == EINVAL || errno == ENOENT))
			return fail(err, FAULT_INPUT,
				    "cannot %s: a file and a folder cannot take each other's place",
				    setup.action);
		if (!subject)
			return fail_errno(err, "the sandbox cannot %s", setup.action);
		fail(err, FAULT_STEP, "cannot %s %s: %s", setup.action, subject, strerror(errno));
		return step_failed("exit", err);
	}
	if (!status)
		return true;
	fail(err, FAULT_STEP, "%s exited with status %d", path_name(plan->program), status);
	return step_failed("exit", err);
}

bool sandbox_run(const struct sandbox *sandbox, const struct sandbox_command *command,
		 struct error *err)
{
	AUTO(arena) scratch = { 0 };
	AUTO(running) running = { .settings = sandbox->settings,
				  .output = -1,
				  .channel = -1,
				  .shown_as =
					  command->shows_output ? REPORT_OUTPUT : REPORT_DETAIL };
	struct jail_plan plan;

	if (!make_plan(&scratch, sandbox, command, &plan, err) ||
	    !plan_mounts(&scratch, &running, sandbox, command, &plan, err) ||
	    !impose_limits(&running, sandbox, err))
		return false;
	if (sandbox->dir.tracker) {
		running.tracked = sandbox;
		tracker_begin(sandbox->dir.tracker);
	}
	if (!start(&running, &plan, command, err) ||
	    !start_recorder(&running, &plan, command->recorder, err) ||
	    !start_responder(&running, &plan, err))
		return false;
	running.growing = command->can_start_over ? &sandbox->dir : NULL;
	if (watch(&running, command->output, err) && judge(&running, &plan, err)) {
		warn_if_unanswered(&running);
		return true;
	}
	struct str last = text_last_lines(buf_str(&running.recent), SHOWN_LINES);

	if (last.len)
		error_set_detail(err, "%.*s", STR_ARG(last));
	return false;
}
