#include "base/io/file.h"
#include "base/text/path.h"
#include "cli/command.h"
#include "cli/key_flag.h"

#include <unistd.h>

struct keygen_args {
	bool passphrase;
};

static bool check_absent(const char *path, struct error *err)
{
	if (!file_exists(path))
		return true;
	fail(err, FAULT_INPUT, "%s exists already", path);
	return fail_hint(err, "a key is never overwritten; choose another name");
}

static bool write_pair(struct arena *arena, const char *private_path, const char *public_path,
		       const char *passphrase, struct error *err)
{
	struct str private_pem, public_pem;

	if (!key_generate(arena, passphrase, &private_pem, &public_pem, err) ||
	    !folder_create(path_parent(arena, private_path), err) ||
	    !file_create(public_path, public_pem, 0666, err))
		return false;
	if (file_create(private_path, private_pem, 0600, err))
		return true;
	unlink(public_path);
	return false;
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct keygen_args *args = arguments;
	struct arena *arena = &app->arena;
	struct str stem = str_from(app->operands.items[0]);
	bool is_protected = args->passphrase || str_from(getenv(PASSPHRASE_VARIABLE)).len;
	char *passphrase = NULL;

	if (!str_eat_suffix(&stem, ".key"))
		str_eat_suffix(&stem, ".pub");
	if (!stem.len || stem.ptr[stem.len - 1] == '/')
		return fail(err, FAULT_USAGE, "keygen needs a name, such as \"build\"");
	const char *private_path = arena_printf(arena, "%.*s.key", STR_ARG(stem));
	const char *public_path = arena_printf(arena, "%.*s.pub", STR_ARG(stem));

	if (!check_absent(private_path, err) || !check_absent(public_path, err))
		return false;
	if (is_protected && !key_flag_passphrase(arena, private_path, true, &passphrase, err))
		return false;
	if (!write_pair(arena, private_path, public_path, passphrase, err))
		return false;
	if (app->json)
		app_print_json(app, JSON_OBJECT({ "private_key", json_string(private_path) },
						{ "public_key", json_string(public_path) },
						{ "passphrase", json_bool(is_protected) }));
	else
		app_print(app, "wrote %s (%s; keep it secret) and %s", private_path,
			  is_protected ? "with a passphrase" : "no passphrase", public_path);
	return true;
}

static const struct flag flags[] = {
	{ "passphrase", FLAG_SWITCH, offsetof(struct keygen_args, passphrase), NULL,
	  "ask for a passphrase (or set " PASSPHRASE_VARIABLE ")" },
	{ 0 },
};

const struct command keygen_command = {
	.name = "keygen",
	.operands = "NAME",
	.min_operands = 1,
	.max_operands = 1,
	.summary = "Make a signing key: NAME.key and NAME.pub",
	.details = "The key is ECDSA P-256, in PEM. Existing files are never overwritten.",
	.flags = flags,
	.args_size = sizeof(struct keygen_args),
	.run = run,
};
