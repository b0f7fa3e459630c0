// Jobs whose stages run side by side, and loops over cached data.
package truth

import org.apache.spark.HashPartitioner

object Graphs {
  val all: Map[String, Kit => Unit] = Map(
    // Ten branches of one or two stages meet in one job.
    "wide-union" -> { k => import k._
      val branches = (0 until 10).map { i =>
        val read = scan(times(count(3, 17), 500 + rnd.nextInt(1500)))
        shuffle(if (i % 3 == 0) shuffle(read, times(count(3, 9), 1100)) else read, times(count(2, 6), 500))
      }
      shuffle(branches.reduce(_ union _), times(count(9, 15), 700)).count()
    },
    // Eight scans are joined two by two.
    "join-tree" -> { k => import k._
      var level = Seq.fill(8)(scan(times(count(5, 19), 700 + rnd.nextInt(1300))))
      while (level.size > 1) level = level.grouped(2).map(p => join(p(0), p(1), times(count(5, 13), 1000))).toSeq
      level.head.count()
    },
    // A long chain, which gains a short branch at each step.
    "chain-with-branches" -> { k => import k._
      (0 until 5).foldLeft(scan(times(count(17, 27), 1300))) { (rows, _) =>
        join(rows, scan(times(count(5, 21), 1200)), times(count(7, 15), 900))
      }.count()
    },
    // Passes that are shorter than the locality wait.
    "cached-short-passes" -> { k => import k._
      val n = count(21, 35)
      val points = scan(times(n, 1500)).cache()
      points.count()
      for (_ <- 0 until 9) { work(points, times(n, 450, 0.2)).count(); think(150) }
      points.unpersist(true)
    },
    // Each round joins cached links to the last round's result.
    "cached-joins" -> { k => import k._
      val n = count(25, 39)
      val links = work(keys(n).partitionBy(new HashPartitioner(n)), times(n, 1100)).cache()
      links.count()
      for (_ <- 0 until 4) shuffle(work(links, times(n, 900)), times(count(5, 11), 500)).count()
      links.unpersist(true)
    })

  def main(args: Array[String]): Unit = Main.run(all, args)
}
