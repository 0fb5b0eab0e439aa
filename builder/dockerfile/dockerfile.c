#include "builder/dockerfile/dockerfile.h"

#include "base/io/file.h"
#include "base/text/pairs.h"
#include "base/text/path.h"
#include "base/text/text.h"
#include "builder/dockerfile/stages.h"
#include "builder/inputs/base/base.h"
#include "builder/inputs/input.h"

#include <limits.h>

bool dockerfile_is_named(const char *path)
{
	struct str name = str_from(path_name(path)), first, rest;
	const char *dot = strrchr(name.ptr, '.');

	if (ends_with(path, ".toml") || ends_with(path, ".lock") ||
	    ends_with(path, ".dockerignore"))
		return false;
	str_cut(name, '.', &first, &rest);
	const struct str parts[] = { first, str_from(dot ? dot + 1 : NULL) };

	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (str_is_nocase(parts[i], "dockerfile") ||
		    str_is_nocase(parts[i], "containerfile"))
			return true;
	return false;
}

const char *dockerfile_find(struct arena *arena, const char *folder)
{
	static const char *const names[] = { "Dockerfile", "Containerfile", "dockerfile" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		const char *path = path_tidy(arena, path_join(arena, folder, names[i]));

		if (file_exists(path))
			return path;
	}
	return NULL;
}

const char *dockerfile_image_name(struct arena *arena, const char *folder)
{
	const char *name = lowercase(arena, str_from(path_name(folder ?: "")));

	return reference_is_path(name) ? name : text_slug(arena, name) ?: "image";
}

/* A registry in the tag is Docker's way to say where to push; here --push says that. */
static bool name_image(struct arena *arena, const struct document *document, struct plan *plan,
		       struct error *err)
{
	const char *tag = document->options.tag;
	struct reference reference;

	plan->version = DEFAULT_TAG;
	plan->is_untitled = !tag;
	if (!tag) {
		plan->name = dockerfile_image_name(arena, document->context.path);
		return true;
	}
	if (!(reference_names_host(tag) ? reference_parse : reference_parse_path)(arena, tag,
										  &reference, err))
		return fail_within(err, "--tag");
	if (digest_is_set(&reference.digest) || strlen(reference.path) > PLAN_MAX_NAME_LEN)
		return fail(err, FAULT_INPUT,
			    "--tag takes NAME or NAME:TAG, with a name of up to %d "
			    "characters",
			    PLAN_MAX_NAME_LEN);
	plan->name = reference.path;
	plan->version = reference.tag ?: DEFAULT_TAG;
	return true;
}

static bool choose_codec(const char *name, enum codec *out, struct error *err)
{
	*out = streq(name, "zstd") ? CODEC_ZSTD : CODEC_GZIP;
	return !name || streq(name, codec_name(*out)) ||
	       fail(err, FAULT_USAGE, "--compression must be gzip or zstd");
}

/* The file has a recipe's [contract] table, or only that table's keys. */
static bool add_contract(struct arena *arena, const struct source_reader *reader, const char *path,
			 struct plan *plan, struct stage *target, struct error *err)
{
	struct toml *document = arena_new(arena, struct toml);
	const struct toml *table = document;
	struct source_file file;

	if (!source_read(arena, reader, path, &file, err) ||
	    !toml_parse(arena, file.path, file.text, document, err))
		return false;
	const struct toml_field fields[] = { { "contract", TOML_SUBTABLE(&table) }, { 0 } };

	if (toml_get(document, "contract") && !toml_read(arena, document, fields, err))
		return false;
	vec_push(arena, &plan->sources, file);
	return contract_table_parse(&(struct table_scope){ .arena = arena, .stage = target }, table,
				    err);
}

static const char *describe_options(struct arena *arena, const struct document *document,
				    const struct plan *plan)
{
	const struct dockerfile_options *options = &document->options;
	const char *file = path_name(plan->path);
	char folder[PATH_MAX];

	if (document->context.path && realpath(path_parent(arena, plan->path), folder) &&
	    path_is_within(folder, document->context.path))
		file = path_relative(arena, document->context.path, path_join(arena, folder, file));
	AUTO_JSON json = JSON_OBJECT(
		{ "file", json_string(file) }, { "tag", json_string(options->tag) },
		{ "target", json_string(options->target) },
		{ "buildArgs", pairs_to_json(&options->build_args) },
		{ "buildContexts", named_contexts_to_json(&document->named_contexts) },
		{ "labels", pairs_to_json(&options->labels) },
		{ "compression", json_string(options->compression) },
		{ "contract",
		  options->contract ? json_string(path_name(options->contract)) : NULL });

	return json_print(arena, json).ptr;
}

bool dockerfile_load(struct arena *arena, const struct source_reader *reader, const char *path,
		     const struct dockerfile_options *options, const struct plan **out,
		     struct error *err)
{
	struct document *document = arena_new(arena, struct document);
	struct plan *plan = arena_new(arena, struct plan);
	struct source_file file;
	struct stage *target;

	*out = plan;
	if (!source_read(arena, reader, path, &file, err) ||
	    !document_parse(arena, file.path, file.text, options, document, err))
		return false;
	plan->path = file.path;
	plan->lock_path = options->lock_path ?: arena_printf(arena, "%s.lock", file.path);
	plan->lock_name = path_name(plan->lock_path);
	plan->context = reader->context ?: path_parent(arena, file.path);
	plan->needs_format_2 = "this is a Dockerfile";
	vec_push(arena, &plan->sources, file);
	vec_each (warning, &document->file.warnings)
		report(options->reporter, REPORT_WARNING, "%s", *warning);
	/* An image's own Dockerfile, when it is only being read, has no context. */
	if ((reader->context || !reader->attached) &&
	    !context_open(arena, plan->context, file.path, plan->lock_path, &document->context,
			  err))
		return false;
	if (!named_contexts_open(arena, &options->build_contexts, plan->lock_path,
				 &document->named_contexts, err))
		return false;
	if (!name_image(arena, document, plan, err) ||
	    !choose_codec(options->compression, &plan->codec, err) ||
	    !stages_lower(arena, document, plan, &target, err))
		return false;
	plan->dockerfile = describe_options(arena, document, plan);
	return !options->contract ||
	       add_contract(arena, reader, options->contract, plan, target, err);
}

bool dockerfile_load_attached(struct arena *arena, const struct source_files *files,
			      const char *described, const char *context,
			      struct dockerfile_options options, const struct plan **out,
			      struct error *err)
{
	const struct source_reader reader = { .context = context, .attached = files };

	AUTO_JSON json = NULL;

	if (!json_parse(str_from(described), &json, err))
		return false;
	options.tag = arena_strdup(arena, json_text(json, "tag"));
	options.target = arena_strdup(arena, json_text(json, "target"));
	options.compression = arena_strdup(arena, json_text(json, "compression"));
	options.contract = arena_strdup(arena, json_text(json, "contract"));
	pairs_from_json(arena, json_get(json, "buildArgs"), &options.build_args);
	pairs_from_json(arena, json_get(json, "labels"), &options.labels);
	options.build_contexts = named_contexts_from_json(arena, json_get(json, "buildContexts"),
							  &options.build_contexts);

	const char *file = path_resolve(arena, "/", json_text(json, "file") ?: "") + 1;

	return dockerfile_load(arena, &reader, path_join(arena, context ?: ".", file), &options,
			       out, err);
}
