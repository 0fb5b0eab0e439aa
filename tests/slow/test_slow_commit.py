"""A registry that takes longer to commit a blob than the client waits."""

import threading

from support.gate import files_recipe


def test_a_blob_whose_commit_outlasts_the_timeout_is_sent_once(project, start_quirky):
    registry, finished, sent = start_quirky(), threading.Event(), []
    image = project.build(files_recipe())
    layer = image.blob(image.layers[-1]).read_bytes()

    def commit_and_stall(request):
        if request.body != layer:
            return False
        sent.append(request.decide())
        return finished.wait(600)

    registry.intercept = commit_and_stall
    try:
        project.run("push", "out", f"{registry.host}/app")
    finally:
        finished.set()
    assert sent == [(201,)]
