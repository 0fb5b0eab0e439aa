#include "runtime/run/watch.h"

#include "base/io/file.h"
#include "base/io/process.h"
#include "runtime/run/guest_log.h"
#include "runtime/run/relay.h"
#include "runtime/run/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/pidfd.h>
#include <sys/signalfd.h>
#include <unistd.h>

#define TIMED_OUT 124
#define KILLED (128 + SIGKILL)

enum event {
	STREAM_COUNT = 3,
	SIGNALLED = STREAM_COUNT,
	LOGGED,
	ENDED,
	EVENT_COUNT
};

struct watch {
	struct meter *meter;
	struct relay relays[STREAM_COUNT];
	struct guest_log log;
	struct terminal terminal;
	int supervisor; /* zero once it has been waited for */
	int ending, signals;
	sigset_t old_mask;
	int interruption; /* a signal's number */
};

static int reap(struct watch *watch)
{
	int pid = watch->supervisor;

	watch->supervisor = 0;
	kill(pid, SIGKILL);
	return process_wait(pid);
}

static void watch_release(struct watch *watch)
{
	if (watch->supervisor > 0)
		reap(watch);
	for (int i = 0; i < STREAM_COUNT; i++)
		relay_release(&watch->relays[i]);
	guest_log_release(&watch->log);
	terminal_release(&watch->terminal);
	fd_release(&watch->ending);
	if (watch->signals >= 0)
		sigprocmask(SIG_SETMASK, &watch->old_mask, NULL);
	fd_release(&watch->signals);
}

/* Those that the caller ignores, as under nohup, stay ignored. */
static bool catch_signals(struct watch *watch, struct error *err)
{
	static const int numbers[] = { SIGHUP, SIGINT, SIGTERM };
	struct sigaction action;
	sigset_t caught;

	sigemptyset(&caught);
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (sigaction(numbers[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&caught, numbers[i]);
	watch->signals = signalfd(-1, &caught, SFD_CLOEXEC);
	/* In the background, reading a terminal must not stop the clock. */
	sigaddset(&caught, SIGTTIN);
	return (watch->signals >= 0 && sigprocmask(SIG_BLOCK, &caught, &watch->old_mask) == 0) ||
	       fail_errno(err, "cannot watch for signals");
}

/* Always a pipe: runtimes hand streams to the container's user, and a terminal is a way out. */
static bool connect_stream(struct relay *relay, int outer, bool is_input, int *inner)
{
	int ends[2], copy = fcntl(outer, F_DUPFD_CLOEXEC, 0);

	*(is_input ? &relay->from : &relay->to) = copy;
	if (copy < 0 || pipe2(ends, O_CLOEXEC) != 0)
		return false;
	*(is_input ? &relay->to : &relay->from) = ends[is_input];
	*inner = ends[!is_input];
	return true;
}

/* The caller closes the streams that @launch gets, whatever the result. */
static bool connect_and_start(struct watch *watch, const int *outer_streams, struct launch *launch,
			      struct error *err)
{
	for (int i = 0; i < STREAM_COUNT; i++)
		if (!connect_stream(&watch->relays[i], outer_streams[i], i == STDIN_FILENO,
				    &launch->streams[i]))
			return fail_errno(err, "cannot connect to the container");
	if (!engine_start(launch, &watch->supervisor, err))
		return false;
	watch->ending = pidfd_open(watch->supervisor, 0);
	return watch->ending >= 0 || fail_errno(err, "cannot watch the container");
}

static bool start(struct watch *watch, const struct launch *outer, struct error *err)
{
	struct launch launch = *outer;
	AUTO(arena) scratch = { 0 };

	if (launch.engine->has_own_kernel && watch->meter->limits.processes &&
	    !guest_log_open(&scratch, &watch->log, launch.bundle, &launch.flags, err))
		return false;
	for (int i = 0; i < STREAM_COUNT; i++)
		launch.streams[i] = -1;
	bool started = connect_and_start(watch, outer->streams, &launch, err);

	for (int i = 0; i < STREAM_COUNT; i++)
		fd_release(&launch.streams[i]);
	return started;
}

/* Input and output then go by the terminal. The third pipe still has the runtime's own words. */
static bool attach_terminal(struct watch *watch, const struct launch *launch, struct error *err)
{
	struct relay *input = &watch->relays[STDIN_FILENO], *output = &watch->relays[STDOUT_FILENO];
	struct terminal *terminal = &watch->terminal;

	if (!terminal_accept(terminal, launch->streams[STDIN_FILENO], watch->ending, err))
		return false;
	if (terminal->master < 0)
		return true;
	return (dup3(terminal->master, input->to, O_CLOEXEC) >= 0 &&
		dup3(terminal->master, output->from, O_CLOEXEC) >= 0) ||
	       fail_errno(err, "cannot connect to the terminal");
}

static void pass_on(struct watch *watch, int stream)
{
	struct relay *relay = &watch->relays[stream];
	struct meter *meter = watch->meter;
	uint64_t limit = meter->limits.output ?: UINT64_MAX;

	if (stream == STDIN_FILENO)
		relay_step(relay, UINT64_MAX);
	else
		meter->printed +=
			relay_step(relay, limit > meter->printed ? limit - meter->printed : 0);
}

/* Waits a moment and serves the streams. False once the container has ended or a signal came. */
static bool serve(struct watch *watch)
{
	struct pollfd events[EVENT_COUNT] = { [SIGNALLED] = { .fd = watch->signals,
							      .events = POLLIN },
					      [LOGGED] = { .fd = watch->log.fd, .events = POLLIN },
					      [ENDED] = { .fd = watch->ending, .events = POLLIN } };
	struct signalfd_siginfo signal;

	for (int i = 0; i < STREAM_COUNT; i++)
		events[i] = relay_interest(&watch->relays[i]);
	terminal_follow_size(&watch->terminal);
	if (poll(events, EVENT_COUNT, METER_INTERVAL_MS) <= 0)
		return true;
	for (int i = 0; i < STREAM_COUNT; i++)
		if (events[i].revents)
			pass_on(watch, i);
	if (events[LOGGED].revents)
		watch->meter->refused_forks += guest_log_refused_forks(&watch->log);
	if (events[SIGNALLED].revents && read(watch->signals, &signal, sizeof(signal)) > 0)
		watch->interruption = (int)signal.ssi_signo;
	return !watch->interruption && !events[ENDED].revents;
}

static void drain(struct watch *watch)
{
	relay_release(&watch->relays[STDIN_FILENO]);
	fd_release(&watch->ending);
	while (!watch->interruption &&
	       (watch->relays[STDOUT_FILENO].from >= 0 || watch->relays[STDERR_FILENO].from >= 0))
		serve(watch);
}

static void explain(const struct watch *watch, int status, struct outcome *out)
{
	if (out->limit != LIMIT_NONE) {
		out->ended = limit_name(out->limit);
		out->status = out->limit == LIMIT_TIMEOUT ? TIMED_OUT : KILLED;
	} else if (watch->interruption) {
		out->ended = "interrupted";
		out->status = 128 + watch->interruption;
	} else { /* from 128 on a status may stand for a signal, and nothing says who sent it */
		out->ended = status < 128 ? "exit" : "unknown";
		out->status = status;
	}
}

bool container_watch(const struct launch *launch, struct meter *meter, struct outcome *out,
		     struct error *err)
{
	AUTO(watch) watch = { .meter = meter,
			      .relays = { [0 ... STREAM_COUNT - 1] = { .from = -1, .to = -1 } },
			      .log.fd = -1,
			      .terminal = TERMINAL_NONE,
			      .ending = -1,
			      .signals = -1 };

	if (launch->has_terminal && !terminal_listen(&watch.terminal, launch->bundle, err))
		return false;
	if (!catch_signals(&watch, err) || !start(&watch, launch, err))
		return false;
	if (launch->has_terminal && !attach_terminal(&watch, launch, err))
		return false;
	out->limit = LIMIT_NONE;
	while (out->limit == LIMIT_NONE && serve(&watch))
		out->limit = meter_poll(meter);
	int status = reap(&watch);

	out->milliseconds = meter_elapsed_milliseconds(meter);
	drain(&watch);
	if (out->limit == LIMIT_NONE)
		out->limit = meter_verdict(meter);
	out->printed = meter->printed;
	out->peak_memory = cgroup_peak_memory(&meter->cgroup);
	explain(&watch, status, out);
	errno = watch.relays[STDOUT_FILENO].error_number
			?: watch.relays[STDERR_FILENO].error_number;
	return !errno || fail_errno(err, "cannot pass on the command's output");
}
