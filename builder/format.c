#include "builder/format.h"

static const struct format_rules rules[NEWEST_FORMAT + 1] = {
	[1] = {
		.trusts_promises = true,
		.zstd = CODEC_ZSTD_STREAMED,
		.gzip = CODEC_GZIP_BY_ZLIB,
		.default_layers = 16,
	},
	[2] = {
		.writes_apt_sources = true,
		.keeps_base_layers = true,
		.inherits_healthcheck = true,
		.splits_every_package_type = true,
		.steps_are_like_containers = true,
		.cleans_up_after_steps = true,
		.searches_path = true,
		.npm_scripts_get_more = true,
		.skips_empty_output = true,
		.settles_generated_files = true,
		.has_uniform_sandbox = true,
		.zstd = CODEC_ZSTD,
		.gzip = CODEC_GZIP,
		.default_layers = 32,
	},
};

const struct format_rules *format_rules(unsigned format)
{
	return &rules[format];
}

enum codec format_codec(unsigned format, enum codec wanted)
{
	return wanted == CODEC_GZIP ? rules[format].gzip : rules[format].zstd;
}
