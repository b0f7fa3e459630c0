// Workloads kept unseen while the simulator's model is written. Do not tune the model on them.
package truth

import org.apache.spark.BarrierTaskContext
import org.apache.spark.sql.functions.{broadcast, col}
import truth.Shapes.fork

object HeldOut {
  val all: Map[String, Kit => Unit] = Map(
    // Two workers take items; each item forks two jobs, joins them and runs a third.
    "held-a" -> { k => import k._
      val items = Seq.fill(6)((Seq.fill(2)(times(count(9, 23), 1150)), times(count(5, 11), 900)))
      inPool(2)(items.map { case (parts, merge) => () => {
        inPool(2)(parts.map(ms => () => scan(ms).count()))
        think(300); scan(merge).count()
      } })
    },
    // A graph of futures: each node waits for its parents.
    "held-b" -> { k => import k._
      val parents = Seq(Seq(), Seq(), Seq(0), Seq(0, 1), Seq(1), Seq(2), Seq(3, 4), Seq(4), Seq(5, 6), Seq(7, 8))
      parents.foldLeft(Vector.empty[() => Any]) { (nodes, needs) =>
        val (ms, gap) = (times(count(13, 33), 750 + rnd.nextInt(700)), 50 + rnd.nextInt(300))
        nodes :+ fork { needs.foreach(nodes(_)()); think(gap); scan(ms).count() }
      }.foreach(_())
    },
    // A sequence, beside small jobs that a timer launches whatever the cluster is doing.
    "held-c" -> { k => import k._
      val probes = (1 to 5).map { i => val ms = times(count(3, 7), 800); fork { think(2300 * i); scan(ms).count() } }
      for (_ <- 0 until 5) { scan(times(count(33, 47), 1150)).count(); think(450) }
      probes.foreach(_())
    },
    // Two pools of different widths in turn.
    "held-d" -> { k => import k._
      val extracts = Seq.fill(9)(times(count(7, 21), 1150))
      val loads = Seq.fill(5)((times(count(11, 21), 1000), times(count(3, 7), 900)))
      inPool(4)(extracts.map(ms => () => { think(150); scan(ms).count() }))
      think(900)
      inPool(2)(loads.map { case (a, b) => () => shuffle(scan(a), b).count() })
    },
    // Three tenants with job groups, arriving at different times.
    "held-e" -> { k => import k._
      val tenants = Seq((0, 5), (1500, 3), (4000, 4)).map { case (arrival, n) =>
        (arrival, Seq.fill(n)((times(count(11, 29), 1100), 200 + rnd.nextInt(600))))
      }
      tenants.zipWithIndex.map { case ((arrival, jobs), i) => fork {
        sc.setJobGroup(s"tenant-$i", s"reports for tenant $i")
        think(arrival)
        jobs.foreach { case (ms, gap) => scan(ms).count(); think(gap) }
      } }.foreach(_())
    },
    // Rounds of preparation, a barrier stage, and two parallel evaluations.
    "held-f" -> { k => import k._
      for (_ <- 0 until 3) {
        scan(times(count(25, 35), 1050)).count()
        val ms = times(6, 1500)
        keys(6).barrier().mapPartitions { it =>
          val context = BarrierTaskContext.get()
          Thread.sleep(ms(context.partitionId())); context.barrier(); it
        }.count()
        val checks = Seq.fill(2)(times(count(11, 22), 1000))
        inPool(2)(checks.map(ms => () => scan(ms).count()))
        think(300)
      }
    },
    // SQL steps, each handing a write to a thread that is joined only at the end.
    "held-g" -> { k => import k._
      val writes = for (i <- 0 until 4) yield {
        val small = broadcast(table(times(count(3, 6), 900), "s"))
        table(times(count(25, 35), 1050), "f").join(small, Seq("k"), "left").groupBy(col("k") % (3 + i)).count().collect()
        val ms = times(count(6, 11), 2400)
        val write = fork(scan(ms).count())
        think(350)
        write
      }
      writes.foreach(_())
      scan(times(count(9, 14), 700)).count()
    })
}
