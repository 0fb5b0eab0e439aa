#include "runtime/export/export.h"

#include "base/text/units.h"
#include "cli/command.h"
#include "cli/image_operand.h"
#include "cli/key_flag.h"
#include "oci/image/reference.h"
#include "provenance/disk.h"
#include "runtime/export/file.h"

#include <unistd.h>

struct export_args {
	const char *format, *output, *platform, *key, *size, *name, *runtime_class;
	struct strings claims;
};

static bool goes_to_stdout(const struct export_args *args)
{
	return !args->output || streq(args->output, "-");
}

static bool check_options(const struct app *app, const struct export_args *args,
			  const struct export_format *format, struct error *err)
{
	const struct {
		const char *name;
		bool is_given;
		enum export_option option;
		const char *formats;
	} options[] = {
		{ "--key", args->key, EXPORT_KEY, "erofs, squashfs and ext4" },
		{ "--size", args->size, EXPORT_SIZE, "ext4" },
		{ "--name", args->name, EXPORT_NAME, "docker-archive and kubernetes" },
		{ "--runtime-class", args->runtime_class, EXPORT_POD, "kubernetes" },
		{ "--claim", args->claims.len, EXPORT_POD, "kubernetes" },
		{ "a command", app->operands.len > 1, EXPORT_COMMAND, "bundle and kubernetes" },
	};

	for (size_t i = 0; i < ARRAY_LEN(options); i++)
		if (options[i].is_given && !(format->options & options[i].option))
			return fail(err, FAULT_USAGE, "%s goes with --format %s, not %s",
				    options[i].name, options[i].formats, format->name);
	return true;
}

static bool check_output(const struct app *app, const struct export_args *args,
			 const struct export_format *format, struct error *err)
{
	if (args->output ? !*args->output : !format->is_text)
		return fail(err, FAULT_USAGE, "--format %s needs -o PATH", format->name);
	if (!goes_to_stdout(args))
		return true;
	if (format->write_folder)
		fail(err, FAULT_USAGE, "a folder cannot go to standard output");
	else if (app->json)
		fail(err, FAULT_USAGE, "--json and the export cannot share standard output");
	else if (!format->is_text && isatty(STDOUT_FILENO))
		fail(err, FAULT_USAGE, "standard output is a terminal");
	else
		return true;
	return fail_hint(err, "give -o a path");
}

static bool read_size(const char *flag, uint64_t *out, struct error *err)
{
	if (!flag || (size_parse(flag, out, err) &&
		      (*out || fail(err, FAULT_USAGE, "must be more than zero"))))
		return true;
	err->fault = FAULT_USAGE;
	return fail_within(err, "--size");
}

/* From --name, else from the registry that the image lies in, else from the image itself. */
static bool choose_name(struct app *app, const char *flag, struct export *export, struct error *err)
{
	const char *operand = app->operands.items[0];
	const char *tag = pairs_get(&export->image->root.annotations, ANNOTATION_TAG);
	const char *title = pairs_get(&export->manifest->annotations, ANNOTATION_TITLE);
	const char *name = flag ?: image_operand_is_remote(app, operand) ? operand : title ?: "image";
	bool has_host = starts_with(name, "docker://") || reference_names_host(name);
	struct reference reference;

	if (!(has_host ? reference_parse : reference_parse_path)(&app->arena, name, &reference,
								 err))
		return fail_hint(err, "give --name REPOSITORY[:TAG]");
	if (flag && digest_is_set(&reference.digest))
		return fail(err, FAULT_USAGE, "--name takes no digest; the image's own is used");
	export->repository =
		has_host ? reference_repository(&app->arena, &reference) : reference.path;
	export->tag = reference.tag ?: tag && reference_is_tag(tag) ? tag : DEFAULT_TAG;
	return true;
}

static bool sign(const struct export *export, const struct export_format *format,
		 const struct blob *disk, const struct key *key, struct error *err)
{
	const struct manifest *manifest = export->manifest;
	const struct disk_claim claim = { .format = format->name,
					  .maker = export->maker,
					  .disk = *disk,
					  .platform = manifest->platform,
					  .manifest = manifest->descriptor.blob.digest };

	return disk_attest(export->image, export->store, &claim, key, err);
}

/* A file is put in place last, so that a disk which should be signed never appears unsigned. */
static bool write_file(struct app *app, const struct export_args *args, struct export *export,
		       const struct export_format *format, const struct key *key, struct blob *out,
		       struct error *err)
{
	AUTO(export_file) file = { 0 };

	if (goes_to_stdout(args))
		export_file_stream(&file, STDOUT_FILENO);
	else if (!export_file_open(&file, args->output, err))
		return false;
	if (!export_write_file(&app->arena, export, format, export_file_sink(&file), err))
		return false;
	*out = export_file_finish(&file);
	return (!args->key || sign(export, format, out, key, err)) &&
	       export_file_commit(&file, err);
}

static void show_result(struct app *app, const struct export_args *args,
			const struct export *export, const struct blob *file)
{
	bool is_file = digest_is_set(&file->digest);

	if (args->key)
		report(app->reporter, REPORT_NOTE, "signed, and attached to the image in %s",
		       export->image->repository->name);
	if (app->json)
		app_print_json(
			app, JSON_OBJECT({ "format", json_string(args->format) },
					 { "path", json_string(args->output) },
					 { "image", json_digest(&export->image->root.blob.digest) },
					 { "platform", json_string(export->manifest->platform) },
					 { "digest", is_file ? json_digest(&file->digest) : NULL },
					 { "size", is_file ? json_int(file->size) : NULL },
					 { "signed", json_bool(args->key) }));
	else if (!is_file)
		app_print(app, "%s", args->output);
	else if (!goes_to_stdout(args))
		app_print(app, "%s@%s", args->output, digest_name(&file->digest).text);
}

static bool run(struct app *app, const void *arguments, struct error *err)
{
	const struct export_args *args = arguments;
	const struct export_format *format;
	struct image image;
	struct export export = {
		.image = &image,
		.store = &app->store,
		.jobs = app->jobs,
		.reporter = app->reporter,
		.is_rootless = geteuid() != 0,
		.command = { .items = app->operands.items + 1, .len = app->operands.len - 1 },
		.runtime_class = args->runtime_class,
		.claims = args->claims,
	};
	AUTO(key) key = { 0 };
	struct blob file = { 0 };

	if (!export_format_find(args->format, &format, err))
		return false;
	if (!check_options(app, args, format, err) || !check_output(app, args, format, err) ||
	    !read_size(args->size, &export.disk_size, err))
		return false;
	if (!key_flag_load_private(app, args->key, &key, err))
		return false;
	if (format->needs_root && !isolation_become_root(err))
		return fail_within(err, "--format %s keeps the files' owners", format->name);
	if (!app_open_store(app, err) ||
	    !image_operand_read(app, app->operands.items[0], &image, err) ||
	    !image_operand_select(&image, args->platform, &export.manifest, err))
		return false;
	if (format->options & EXPORT_NAME && !choose_name(app, args->name, &export, err))
		return false;
	if (format->write_folder
		    ? !export_write_folder(&app->arena, &export, format, args->output, err)
		    : !write_file(app, args, &export, format, &key, &file, err))
		return false;
	show_result(app, args, &export, &file);
	return true;
}

#define ARG(member) offsetof(struct export_args, member)

static const struct flag flags[] = {
	{ "format", FLAG_TEXT, ARG(format), "FORMAT", "one of the formats above" },
	{ "output", FLAG_TEXT, ARG(output), "PATH", "where to write; - is standard output", 'o' },
	{ "platform", FLAG_TEXT, ARG(platform), "PLATFORM", "the platform to export" },
	{ "key", FLAG_TEXT, ARG(key), "KEY", "sign the disk with " KEY_FLAG_FORMS },
	{ "size", FLAG_TEXT, ARG(size), "SIZE",
	  "the size of an ext4 disk, to leave room for writing" },
	{ "name", FLAG_TEXT, ARG(name), "REPOSITORY[:TAG]",
	  "the image's name in a Pod or a docker-archive" },
	{ "runtime-class", FLAG_TEXT, ARG(runtime_class), "NAME",
	  "the Pod's RuntimeClass, for gVisor or Kata" },
	{ "claim", FLAG_LIST, ARG(claims), "PATH=CLAIM",
	  "keep a persistent folder in this PersistentVolumeClaim" },
	{ 0 },
};

const struct command export_command = {
	.name = "export",
	.operands = "IMAGE [-- COMMAND...]",
	.min_operands = 1,
	.max_operands = ANY_NUMBER,
	.summary = "Write an image as an archive, a bundle, a disk or a Pod",
	.details = "Formats:\n"
		   "  tar, dir               the image's files\n"
		   "  docker-archive         for docker load and podman load\n"
		   "  bundle                 for runc, crun and runsc, under the contract\n"
		   "  erofs, squashfs, ext4  a reproducible root disk for a microVM\n"
		   "  kubernetes             a Pod and its NetworkPolicy, under the contract",
	.uses = USES_CACHE | USES_REGISTRY | USES_KEYLESS,
	.flags = flags,
	.args_size = sizeof(struct export_args),
	.run = run,
};
