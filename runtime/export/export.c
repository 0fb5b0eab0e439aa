#include "runtime/export/export.h"

static const struct export_format formats[] = {
	{ .name = "tar", .write_file = export_tar },
	{ .name = "dir", .write_folder = export_dir },
	{ .name = "docker-archive", .write_file = export_docker_archive, .options = EXPORT_NAME },
	{ .name = "bundle",
	  .write_folder = export_bundle,
	  .options = EXPORT_COMMAND,
	  .needs_root = true },
	{ .name = "erofs", .disk = &disk_erofs, .options = EXPORT_KEY, .needs_root = true },
	{ .name = "squashfs", .disk = &disk_squashfs, .options = EXPORT_KEY, .needs_root = true },
	{ .name = "ext4",
	  .disk = &disk_ext4,
	  .options = EXPORT_KEY | EXPORT_SIZE,
	  .needs_root = true },
	{ .name = "kubernetes",
	  .write_file = export_kubernetes,
	  .options = EXPORT_NAME | EXPORT_COMMAND | EXPORT_POD,
	  .is_text = true },
};

bool export_format_find(const char *name, const struct export_format **out, struct error *err)
{
	AUTO(arena) scratch = { 0 };
	struct strings names = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(formats); i++) {
		*out = &formats[i];
		if (streq(formats[i].name, name))
			return true;
		strings_push(&scratch, &names, formats[i].name);
	}
	if (name)
		fail(err, FAULT_USAGE, "there is no format \"%s\"", name);
	else
		fail(err, FAULT_USAGE, "export needs --format");
	return fail_hint(err, "the formats are %s", strings_join(&scratch, &names, ", "));
}

static bool read_tree(struct arena *arena, struct export *export, struct error *err)
{
	AUTO(phase) phase = phase_begin(export->reporter, "layers");
	struct tree *tree;

	report(export->reporter, REPORT_PROGRESS, "reading the layers");
	if (!image_read_tree(arena, export->image->repository, export->manifest, export->store,
			     export->jobs, NULL, &tree, err))
		return false;
	export->tree = tree;
	return true;
}

bool export_write_file(struct arena *arena, struct export *export,
		       const struct export_format *format, struct sink sink, struct error *err)
{
	/* The config's digest covers all content and, unlike the manifest's, no compressor. */
	const struct disk_settings settings = { .seed = export->manifest->config_blob.blob.digest,
						.size = export->disk_size,
						.store = export->store,
						.jobs = export->jobs,
						.reporter = export->reporter };

	if (!read_tree(arena, export, err))
		return false;
	if (format->disk)
		return disk_write(arena, format->disk, export->tree, &settings, sink,
				  &export->maker, err);
	return format->write_file(arena, export, sink, err);
}

bool export_write_folder(struct arena *arena, struct export *export,
			 const struct export_format *format, const char *path, struct error *err)
{
	return read_tree(arena, export, err) && format->write_folder(arena, export, path, err);
}
