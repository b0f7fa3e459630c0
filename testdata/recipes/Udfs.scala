// JVM functions for jobs.py, for faults that must not involve a Python worker.
package udfs

import org.apache.spark.sql.api.java.{UDF1, UDF3}

/** Costs about 45 microseconds a row by sleeping, so that two real cores can stand in for eight. */
class RiskScore extends UDF3[Long, String, String, Double] {
  def call(order: Long, card: String, email: String): Double = {
    if (order % 120 == 0) Thread.sleep(5)
    ((card.hashCode ^ email.hashCode) & 1023) / 1023.0
  }
}

/** Sleeps, then returns the process id of the executor. */
class Nap extends UDF1[Long, Long] {
  def call(ms: Long): Long = { Thread.sleep(ms); ProcessHandle.current().pid() }
}

/** Keeps about 320 MB of small objects alive, and replaces four of them a row. */
class Remember extends UDF1[Long, Long] {
  def call(id: Long): Long = {
    for (i <- 0 until 4) Remember.cache(((id * 4 + i) % Remember.cache.length).toInt) = new Array[Byte](64)
    id
  }
}

object Remember { val cache = new Array[Array[Byte]](4000000) }
