import html
import re

import nbformat
import pytest
from nbclient import NotebookClient

START = """
import emberlens
from pyspark.sql import SparkSession

def session(**conf):
    usual = {"spark.master": "local[2]", "spark.ui.enabled": "false", "spark.app.name": "</iframe><script>alert(1)</script>"}
    return SparkSession.builder.config(map=usual | {f"spark.eventLog.{key}": value for key, value in conf.items()}).getOrCreate()
"""
OFF = """
spark = session(enabled="false")
try:
    emberlens.from_spark(spark)
except emberlens.LogNotFoundError as error:
    print(error)
spark.stop()
"""
ON = """
spark = session(enabled="true", dir="my events", **{conf})
for jobs in (1, 2):
    spark.sparkContext.range(100).count()
    assert [job.status for job in emberlens.from_spark(spark).report().jobs] == ["succeeded"] * jobs
emberlens.from_spark(spark)
"""


@pytest.mark.parametrize("conf", [{}, {"rolling.enabled": "false", "compress": "false"}])
def test_a_notebook_shows_its_own_session(tmp_path, conf):
    (tmp_path / "my events").mkdir()
    cells = [nbformat.v4.new_code_cell(code) for code in [START, OFF, ON.format(conf=conf), "spark.stop()"]]
    notebook = NotebookClient(nbformat.v4.new_notebook(cells=cells), timeout=300, resources={"metadata": {"path": tmp_path}}).execute()

    assert "spark.eventLog.enabled" in "".join(output.get("text", "") for output in notebook.cells[1].outputs)
    frame = re.fullmatch(r'<iframe sandbox="allow-scripts" [^<>]* srcdoc="([^"<>]*)"></iframe>', notebook.cells[2].outputs[-1].data["text/html"])
    assert frame and "2 jobs" in html.unescape(frame[1])
