"""Writes the settings that the installed Spark knows, with their defaults and first versions: spark_settings.py OUT.json"""

import json
import sys
from pathlib import Path
from typing import Any

from pyspark.sql import SparkSession

spark = SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
jvm: Any = spark._jvm
# A setting is registered when the class that declares it is loaded.
spark.sql("select 1").collect()
for group in ["Kryo", "Network", "Python"]:
    jvm.java.lang.Class.forName(f"org.apache.spark.internal.config.{group}$")
entries = getattr(getattr(jvm.org.apache.spark.internal.config, "ConfigEntry$"), "MODULE$").knownConfigs().values()
settings = {entry.key(): {"default": entry.defaultValueString(), "since": entry.version()} for entry in entries}
Path(sys.argv[1]).write_text(json.dumps({"version": spark.version, "settings": settings}))
