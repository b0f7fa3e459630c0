// Shapes of driver concurrency. Tasks sleep, so Spark's scheduler alone decides the wall time.
package truth

import java.util.concurrent.FutureTask
import org.apache.spark.sql.functions.col

object Shapes {
  /** Starts `body` on a new thread, and returns the function that joins it. */
  def fork(body: => Any): () => Any = {
    val task = new FutureTask[Any](() => body)
    new Thread(task).start()
    () => task.get()
  }

  val all: Map[String, Kit => Unit] = Map(
    "fork-join" -> { k => import k._
      for (_ <- 0 until 4) {
        val branches = Seq.fill(3)(times(count(9, 25), 700 + rnd.nextInt(800)))
        inPool(3)(branches.map(ms => () => scan(ms).count()))
        think(600)
      }
    },
    "fork-join-staggered" -> { k => import k._
      for (_ <- 0 until 4) {
        val branches = Seq.fill(3)((times(count(9, 25), 700 + rnd.nextInt(800)), 200 + rnd.nextInt(700)))
        branches.map { case (ms, gap) => think(gap); fork(scan(ms).count()) }.foreach(_())
      }
    },
    "pool-multi-job" -> { k => import k._
      val items = Seq.fill(8)(Seq.fill(2 + rnd.nextInt(2))(times(count(6, 19), 1000)))
      inPool(3)(items.map(jobs => () => jobs.foreach { ms => think(200); scan(ms).count() }))
    },
    "unequal-chains" -> { k => import k._
      val chains = Seq(2, 4, 8).map(n => Seq.fill(n)((times(count(9, 23), 1050), 100 + rnd.nextInt(1000))))
      inPool(3)(chains.map(chain => () => chain.foreach { case (ms, gap) => scan(ms).count(); think(gap) }))
      scan(times(count(13, 19), 900)).count()
    },
    "prefetch" -> { k => import k._
      val loads = Seq.fill(6)(times(count(7, 14), 1500))
      val steps = Seq.fill(6)(times(count(17, 31), 950))
      var next = fork(scan(loads.head).count())
      for (i <- steps.indices) {
        next()
        if (i + 1 < loads.length) next = fork(scan(loads(i + 1)).count())
        think(250)
        scan(steps(i)).count()
      }
    },
    "background-joined" -> { k => import k._
      val side = times(count(3, 6), 8000, 0.15)
      val steps = Seq.fill(6)(times(count(25, 37), 1050))
      def step(i: Int): Unit = { think(400); scan(steps(i)).count() }
      step(0); step(1)
      val joinSide = fork(scan(side).count())
      step(2); step(3)
      joinSide()
      step(4); step(5)
    },
    "sql-pool" -> { k => import k._
      val queries = (0 until 8).map { i =>
        val facts = times(count(15, 31), 1200)
        val other = times(count(7, 14), 1200)
        () => {
          think(200)
          val rows = if (i % 2 == 0) table(facts, "f") else table(facts, "f").join(table(other, "o").hint("merge"), "k")
          rows.groupBy(col("k") % (3 + i)).count().collect()
        }
      }
      inPool(3)(queries)
    })

  def main(args: Array[String]): Unit = Main.run(Open.all ++ all ++ HeldOut.all, args)
}
