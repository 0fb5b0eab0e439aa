#include "base/product.h"
#include "base/text/units.h"
#include "cli/arguments.h"
#include "cli/commands/table.h"
#include "cli/help.h"
#include "cli/inherited.h"
#include "cli/interrupt.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

static bool dispatch(struct app *app, struct strings words, struct invocation *invocation,
		     struct error *err)
{
	if (words.len == 1 &&
	    (streq(words.items[0], "--version") || streq(words.items[0], "version"))) {
		puts("imgbuild " IMGBUILD_VERSION);
		return true;
	}
	if (!arguments_parse(app, words, invocation, err)) {
		app->json |= strings_contain(&words, "--json"); /* it may follow the wrong word */
		return false;
	}
	if (!app_start(app, err))
		return false;
	if (invocation->command && !app->help)
		return invocation->command->run(app, invocation->args, err);
	if (invocation->command)
		help_command(stdout, invocation->command);
	else
		help_overview(app->help ? stdout : stderr, app->commands);
	app->status = app->help ? 0 : FAULT_USAGE;
	return true;
}

/* A reader that has seen enough, such as head, is no error. */
static bool flush_result(struct error *err)
{
	struct pollfd reader = { .fd = STDOUT_FILENO };

	if (fflush(stdout) != 0)
		return errno == EPIPE || fail_errno(err, "cannot write the result");
	/* A long text bypasses the buffer, so only the stream's flag remembers that it failed. */
	return !ferror(stdout) || poll(&reader, 1, 0) > 0 ||
	       fail(err, FAULT_SYSTEM, "cannot write the whole result to standard output");
}

static int run(struct strings words)
{
	struct invocation invocation = { 0 };
	AUTO(error) err = { 0 };
	AUTO(app) app = { .commands = &all_commands };

	bool can_run = inherited_reset(&err);

	interrupt_finish_if_asked(words);
	interrupt_install();
	bool succeeded = can_run && dispatch(&app, words, &invocation, &err) && flush_result(&err);

	app_finish(&app);
	if (succeeded)
		return app.status;
	fflush(stdout);
	console_show_error(&app.console, &err);
	if (app.json)
		app_print_json(&app, JSON_OBJECT({ "error", app_error_json(&err) }));
	return invocation.command && invocation.command->failure_status
		       ? invocation.command->failure_status
		       : (int)err.fault;
}

int main(int argc, char **argv)
{
	const int status =
		run((struct strings){ (const char **)argv + 1, argc > 0 ? argc - 1 : 0 });

#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
	/* The libraries' exit handlers take milliseconds, only to free memory. */
	fflush(NULL);
	_exit(status);
#endif
	return status;
}
