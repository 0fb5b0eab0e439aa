#include "sbom/packages/table.h"
#include "tests/unit/unit.h"

TEST(test_artifacts_are_recognized_by_their_paths)
{
	static const char *const cases[][2] = {
		{ "/debian/pool/main/g/gcc-12/libstdc%2b%2b6_12.2.0-14_amd64.deb",
		  "pkg:deb/debian/libstdc%2B%2B6@12.2.0-14" },
		{ "/v3.20/main/x86_64/py3-six-1.16.0-r9.apk", "pkg:apk/alpine/py3-six@1.16.0-r9" },
		{ "/Packages/o/openssl-libs-3.0.7-27.el9.x86_64.rpm",
		  "pkg:rpm/openssl-libs@3.0.7-27.el9" },
		{ "/x/Typing_Extensions-4.12.2-py3-none-any.whl#sha256=0",
		  "pkg:pypi/typing-extensions@4.12.2" },
		{ "/packages/ab/cd/python-dateutil-2.9.0.post0.tar.gz",
		  "pkg:pypi/python-dateutil@2.9.0.post0" },
		{ "/npm/left-pad/-/left-pad-1.3.0-rc.1.tgz", "pkg:npm/left-pad@1.3.0-rc.1" },
		{ "/@babel%2fcore/-/core-7.0.0.tgz", "pkg:npm/%40babel/core@7.0.0" },
		{ "/@babel/core/-/@babel/core-7.0.0.tgz", "pkg:npm/%40babel/core@7.0.0" },
		{ "/c/linux-64/ld_impl-x-2.40-hf3520f5_7.conda", "pkg:conda/ld_impl-x@2.40" },
		{ "/packages/noarch/six-1.16.0-pyh6c4a22f_0.tar.bz2", "pkg:conda/six@1.16.0" },
		{ "/crates/sha-1/sha-1-0.10.0-pre.1.crate", "pkg:cargo/sha-1@0.10.0-pre.1" },
		{ "/api/v1/crates/serde/1.0.200/download", "pkg:cargo/serde@1.0.200" },
		{ "/go/example.com/!burnt!sushi/toml/v2/@v/v2.3.2.zip",
		  "pkg:golang/example.com/BurntSushi/toml/v2@v2.3.2" },
		{ "/maven2/org/yaml/snakeyaml/2.2/snakeyaml-2.2.jar",
		  "pkg:maven/org.yaml/snakeyaml@2.2" },
		{ "repository/public/io/x/y/1-SNAPSHOT/y-1-20240101.1-2-linux.jar",
		  "pkg:maven/io.x/y@1-SNAPSHOT" },
		{ "/releases/tool-1.0.tar.gz" },
		{ "/releases/tool-1.0-linux.tar.bz2" },
		{ "/releases/v1/tool.jar" },
		{ "/files/tool/1.0.0/download" },
		{ "/app-release-signed.apk" },
		{ "/tool_amd64.deb" },
		{ "/x/six-1.0-py3-none-any.whl.metadata" },
		{ "/example.com/m/@v/v1.0.0.mod" },
		{ "/a%zz_1_all.deb" },
		{ "" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		AUTO(arena) arena = { 0 };
		struct component found;

		assert_string_equal(package_recognize(&arena, cases[i][0], &found) ? found.purl
										   : "",
				    cases[i][1] ?: "");
	}
}

RUN_TESTS(cmocka_unit_test(test_artifacts_are_recognized_by_their_paths))
