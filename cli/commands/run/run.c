#include "base/io/file.h"
#include "base/io/user_file.h"
#include "base/text/path.h"
#include "cli/command.h"
#include "cli/image_operand.h"
#include "runtime/run/container.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define OWN_FAILURE 125

struct run_args {
	const char *runtime, *report, *platform;
	struct strings persist, env;
	bool dev;
	const char *user, *network;
};

static bool parse_persist(struct arena *arena, const char *flag, struct binds *out,
			  struct error *err)
{
	struct str path, folder;
	const char *normal;

	if (!str_cut(str_from(flag), '=', &path, &folder) || *flag != '/' || !folder.len) {
		fail(err, FAULT_USAGE, "--persist takes PATH=FOLDER, not \"%s\"", flag);
		return fail_hint(err, "the path in the image comes first: --persist /data=./data");
	}
	if (!path_normalize(arena, str_dup(arena, path), &normal, err))
		return false;
	vec_push(arena, out, { .source = folder.ptr, .destination = normal });
	return true;
}

/* A long run must not be lost to a mistyped path, nor a failed one pass for the run before it. */
static bool clear_report(struct arena *arena, const char *path, struct error *err)
{
	struct stat info;

	if (lstat(path, &info) == 0 && !S_ISREG(info.st_mode)) {
		fail(err, FAULT_USAGE, "--report needs a regular file, which %s is not", path);
		return fail_hint(err, "--json prints the report on standard output");
	}
	return (access(path_parent(arena, path), W_OK) == 0 &&
		(unlink(path) == 0 || errno == ENOENT)) ||
	       fail_errno(err, "cannot write %s", path);
}

static bool parse_flags(struct arena *arena, const struct run_args *args,
			struct container *container, struct error *err)
{
	vec_each (pair, &args->env)
		if (**pair == '=' || !strchr(*pair, '='))
			return fail(err, FAULT_USAGE, "--env takes NAME=VALUE, not \"%s\"", *pair);
	vec_each (flag, &args->persist)
		if (!parse_persist(arena, *flag, &container->persistent, err))
			return false;
	return engine_find(arena, args->runtime, &container->engine, err);
}

static bool parse_dev_flags(struct app *app, const struct run_args *args,
			    struct container *container, struct error *err)
{
	struct dev_options *dev = arena_new(&app->arena, struct dev_options);
	struct winsize size = { 0 };

	dev->user = args->user;
	dev->has_host_network = streq(args->network, "host");
	if (args->network && !dev->has_host_network && !streq(args->network, "none"))
		return fail(err, FAULT_USAGE, "--network takes none or host, not \"%s\"",
			    args->network);
	if (!args->dev && (dev->user || dev->has_host_network)) {
		fail(err, FAULT_USAGE, "%s would break the image's contract",
		     dev->user ? "--user" : "--network host");
		return fail_hint(err, "add --dev to run outside it");
	}
	if (!args->dev)
		return true;
	if (container->engine.has_own_kernel) {
		fail(err, FAULT_USAGE, "--dev does not work with %s", container->engine.name);
		return fail_hint(err, "use --runtime runc or crun");
	}
	dev->has_terminal = isatty(STDIN_FILENO) &&
			    ioctl(container->streams[STDOUT_FILENO], TIOCGWINSZ, &size) == 0;
	dev->rows = size.ws_row;
	dev->columns = size.ws_col;
	container->dev = dev;
	return true;
}

static bool show_outcome(struct app *app, const struct run_args *args,
			 const struct container *container, const struct outcome *outcome,
			 struct error *err)
{
	AUTO_JSON document = container_report(container, outcome);

	if (outcome->limit != LIMIT_NONE)
		report(app->reporter, REPORT_WARNING, "the run hit the limit %s = %s",
		       outcome->ended, limits_format(&outcome->enforced, outcome->limit).text);
	if (app->json)
		app_print_json(app, cJSON_Duplicate(document, true));
	app->status = outcome->status;
	return !args->report ||
	       file_replace(args->report, json_print_indented(&app->arena, document), err);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct run_args *args = arguments;
	struct outcome outcome;
	struct image image;
	struct container container = {
		.image = &image,
		.command = { .items = app->operands.items + 1, .len = app->operands.len - 1 },
		.env = args->env,
		.streams = { STDIN_FILENO, app->json ? STDERR_FILENO : STDOUT_FILENO,
			     STDERR_FILENO },
		.store = &app->store,
		.jobs = app->jobs,
		.reporter = app->reporter,
	};

	if ((args->report && !clear_report(&app->arena, args->report, err)) ||
	    !parse_flags(&app->arena, args, &container, err) ||
	    !parse_dev_flags(app, args, &container, err))
		return false;
	if (!container_prepare(err) || !app_open_store(app, err))
		return false;
	if (!image_operand_read(app, app->operands.items[0], &image, err) ||
	    !image_operand_select(&image, args->platform, &container.manifest, err))
		return false;
	console_clear_progress(&app->console);
	return container_run(&app->arena, &container, &outcome, err) &&
	       show_outcome(app, args, &container, &outcome, err);
}

static const struct flag flags[] = {
	{ "runtime", FLAG_TEXT, offsetof(struct run_args, runtime), "NAME",
	  "runc, crun or runsc (default: the first installed)" },
	{ "report", FLAG_TEXT, offsetof(struct run_args, report), "FILE",
	  "write the limits in force and how the run ended, as JSON" },
	{ "persist", FLAG_LIST, offsetof(struct run_args, persist), "PATH=FOLDER",
	  "keep one of the contract's persistent paths in this folder" },
	{ "env", FLAG_LIST, offsetof(struct run_args, env), "NAME=VALUE", "set a variable", 'e' },
	{ "platform", FLAG_TEXT, offsetof(struct run_args, platform), "PLATFORM",
	  "the platform to run; a foreign one is emulated" },
	{ "dev", FLAG_SWITCH, offsetof(struct run_args, dev), NULL,
	  "ignore the contract: writable root, sudo, terminal, no limits" },
	{ "user", FLAG_TEXT, offsetof(struct run_args, user), "USER",
	  "with --dev: run as this user, or USER:GROUP", 'u' },
	{ "network", FLAG_TEXT, offsetof(struct run_args, network), "MODE",
	  "none (the default) or, with --dev, host" },
	{ 0 },
};

const struct command run_command = {
	.name = "run",
	.operands = "IMAGE [-- COMMAND...]",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Run an image with the limits in its contract",
	.details = "The container has a read-only root, no network and no capabilities.\n"
		   "The exit status is the command's own, 124 after a timeout, 137 after any\n"
		   "other limit, or 125 if it could not be run. With --json, the report goes to\n"
		   "standard output and the command's output to standard error.",
	.uses = USES_CACHE | USES_REGISTRY,
	.flags = flags,
	.args_size = sizeof(struct run_args),
	.run = run,
	.failure_status = OWN_FAILURE,
};
