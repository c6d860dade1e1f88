# rjags's functions, with likelier in place of JAGS. It needs the packages reticulate and coda.
#
#   source(reticulate::import("likelier")$rjags())

library(coda)

local({
  lk <- reticulate::import("likelier", convert = FALSE)
  bridge <- reticulate::import("likelier.interfaces.r.bridge", convert = FALSE)
  in_r <- reticulate::py_to_r
  # JAGS goes on adapting through the burn-in, so scripts often ask for little or no adaptation.
  LEAST_ADAPTATION <- 1000

  to_python <- function(x) {
    if (is.data.frame(x) && !any(vapply(x, is.character, NA))) x <- data.matrix(x)
    if (!typeof(x) %in% c("double", "integer", "logical")) {
      return(if (is.character(x)) x[1] else list(unusable = class(x)[1]))
    }
    shape <- if (is.null(dim(x))) length(x) else dim(x)
    bridge$array(writeBin(as.double(unclass(x)), raw()), as.list(shape))
  }

  from_python <- function(packed) {
    shape <- unlist(packed$shape)
    values <- readBin(packed$content, "double", prod(shape))
    values[is.nan(values)] <- NA
    if (length(shape) == 1) values else array(values, shape)
  }

  likelier.data <- function(data) {
    if (is.environment(data)) data <- as.list(data)
    given <- names(data)
    if (length(data) && (is.null(given) || !all(nzchar(given)) || anyDuplicated(given))) {
      stop("every value in the list needs a name, and no two the same", call. = FALSE)
    }
    values <- lapply(Filter(length, as.list(data)), to_python)
    reticulate::py_dict(as.list(names(values)), unname(values), convert = FALSE)
  }

  inits_by_chain <- function(inits, n.chains) {
    if (is.function(inits)) {
      by_number <- "chain" %in% names(formals(inits))
      lapply(seq_len(n.chains), function(chain) if (by_number) inits(chain = chain) else inits())
    } else if (!length(inits) || !is.null(names(inits))) {
      rep(list(inits), n.chains)
    } else if (length(inits) == n.chains) {
      inits
    } else {
      stop("inits has ", length(inits), " sets of values for ", n.chains, " chains", call. = FALSE)
    }
  }

  jags.model <- function(file, data = NULL, inits = NULL, n.chains = 1, n.adapt = 1000,
                         quiet = FALSE, seed = NULL, ...) {
    is_text <- inherits(file, "connection")
    if (!is_text && !file.exists(file)) stop("there is no model file ", file, call. = FALSE)
    text <- paste(readLines(file, warn = FALSE), collapse = "\n")
    if (is.environment(data)) {
      wanted <- in_r(bridge$variables(text, if (is_text) "model" else file))
      data <- mget(as.character(wanted), data, mode = "numeric", ifnotfound = list(NULL))
    }
    inits <- inits_by_chain(inits, n.chains)
    if (is.null(seed)) {
      seeded <- any(c(".RNG.seed", ".RNG.state") %in% unlist(lapply(inits, names)))
      seed <- if (seeded) 1 else sample.int(.Machine$integer.max, 1)
    }
    python <- lk$Model(
      if (is_text) text else path.expand(file), likelier.data(data), lapply(inits, likelier.data),
      chains = n.chains, adapt = max(n.adapt, LEAST_ADAPTATION), seed = seed, progress = !quiet, ...
    )
    uncounted <- max(LEAST_ADAPTATION - n.adapt, 0)
    state <- function(...) lapply(in_r(bridge$state(python)), lapply, from_python)
    structure(
      list(
        python = python, uncounted = uncounted, state = state, nchain = function() n.chains,
        iter = function() in_r(python$iteration) - uncounted,
        data = function() lapply(in_r(bridge$data(python)), from_python),
        model = function() strsplit(text, "\n")[[1]]
      ),
      class = "likelier"
    )
  }

  # In JAGS's order, which is that of the C locale.
  sorted <- function(x) x[order(as.character(names(x)), method = "radix")]

  sampled <- function(model, variable.names, n.iter, thin, budget = NULL) {
    fit <- model$python$sample(as.list(variable.names), n.iter, thin, budget = budget)
    for (remark in in_r(bridge$remarks(fit, FALSE))) message(remark)
    for (remark in in_r(bridge$remarks(fit, TRUE))) warning(remark, call. = FALSE)
    unpacked(fit$draws, model$uncounted)
  }

  unpacked <- function(python_draws, uncounted = 0) {
    draws <- in_r(bridge$draws(python_draws))
    draws$values <- from_python(draws$values)
    draws$columns <- sorted(draws$columns)
    draws$start <- draws$start - uncounted
    draws
  }

  as_coda <- function(draws, na.rm = TRUE) {
    columns <- unique(unlist(draws$columns, use.names = FALSE))
    if (na.rm) columns <- Filter(function(column) !anyNA(draws$values[, column, ]), columns)
    mcmc.list(lapply(seq_len(dim(draws$values)[3]), function(chain) {
      values <- matrix(draws$values[, columns, chain], ncol = length(columns))
      colnames(values) <- draws$names[columns]
      mcmc(values, start = draws$start, thin = draws$thin)
    }))
  }

  coda.samples <- function(model, variable.names, n.iter = NULL, thin = 1, na.rm = TRUE,
                           budget = NULL, ...) {
    as_coda(sampled(model, variable.names, n.iter, thin, budget), na.rm)
  }

  # A monitor's draws in the shape of its node, with NA wherever the node has a gap.
  as_node <- function(name, draws, type) {
    columns <- draws$columns[[name]]
    subscripts <- strsplit(sub("^[^[]*\\[?([^]]*)\\]?$", "\\1", draws$names[columns]), ",")
    index <- do.call(rbind, lapply(subscripts, function(x) if (length(x)) as.integer(x) else 1L))
    if (grepl("[", name, fixed = TRUE)) index <- sweep(index, 2, apply(index, 2, min) - 1)
    shape <- apply(index, 2, max)
    runs <- c(iteration = dim(draws$values)[1], chain = dim(draws$values)[3])
    values <- array(NA_real_, c(prod(shape), runs))
    places <- array(seq_len(prod(shape)), shape)[index]
    values[places, , ] <- aperm(draws$values[, columns, , drop = FALSE], c(2, 1, 3))
    last <- draws$start + (runs[[1]] - 1) * draws$thin
    if (type == "mean") {
      values <- colMeans(aperm(values, c(2, 1, 3)))
      runs <- runs["chain"]
    }
    dim(values) <- c(shape, runs)
    structure(
      values, class = c("likelier_array", "mcarray"), varname = name, type = type,
      nodes = setNames(places, draws$names[columns]),
      iterations = c(start = draws$start, end = last, thin = draws$thin)
    )
  }

  jags.samples <- function(model, variable.names, n.iter = NULL, thin = 1,
                           type = c("trace", "mean"), budget = NULL, ...) {
    type <- match.arg(type)
    draws <- sampled(model, variable.names, n.iter, thin, budget)
    sapply(names(draws$columns), as_node, draws, type, simplify = FALSE)
  }

  dic.samples <- function(model, n.iter, thin = 1, type = "pD", ...) {
    if (type != "pD") stop("of the penalties, only pD is offered", call. = FALSE)
    dic <- model$python$dic(n.iter, thin)
    found <- list(deviance = in_r(dic$mean_deviance), penalty = in_r(dic$penalty), type = type)
    structure(found, class = "likelier_dic")
  }

  list.samplers <- function(object) {
    samplers <- in_r(bridge$samplers(object$python))
    setNames(lapply(samplers, function(x) unlist(x$nodes)), vapply(samplers, `[[`, "", "name"))
  }

  adapt <- function(object, n.iter, ...) {
    object$python$update(n.iter)
    TRUE
  }

  load.module <- unload.module <- function(name, ...) invisible(NULL)

  method <- function(generic, class, f) registerS3method(generic, class, f, globalenv())
  method("update", "likelier", function(object, n.iter = 1, ...) {
    object$python$update(n.iter)
    invisible(NULL)
  })
  method("coef", "likelier", function(object, chain = 1, ...) object$state()[[chain]])
  method("variable.names", "likelier", function(object, ...) {
    unlist(in_r(bridge$names(object$python)))
  })
  method("print", "likelier", function(x, ...) cat(x$model(), sep = "\n"))
  method("print", "likelier_dic", function(x, digits = 4, ...) {
    numbers <- c(x$deviance, x$penalty, x$deviance + x$penalty)
    labels <- c("Mean deviance:", "Penalty:", "Penalised deviance:")
    cat(paste(labels, vapply(numbers, format, "", digits = digits)), sep = "\n")
  })
  # rjags has these for an mcarray, but it cannot be loaded without JAGS.
  method("summary", "likelier_array", function(object, FUN = mean, ...) {
    own <- !names(dim(object)) %in% c("iteration", "chain")
    list(stat = apply(unclass(object), which(own), FUN, ...), drop.dims = dim(object)[!own])
  })
  method("print", "likelier_array", function(x, ...) print(summary(x)$stat))
  method("as.mcmc.list", "likelier_array", function(x, ...) {
    if (attr(x, "type") != "trace") stop("only a trace has draws", call. = FALSE)
    runs <- dim(x)[c("iteration", "chain")]
    values <- array(x, c(length(x) / prod(runs), runs))[attr(x, "nodes"), , , drop = FALSE]
    nodes <- names(attr(x, "nodes"))
    draws <- list(values = aperm(values, c(2, 1, 3)), names = nodes, columns = seq_along(nodes))
    as_coda(c(draws, attr(x, "iterations")))
  })
  method("as.mcmc.list", "likelier.analyses.jags.fit.ModelFit", function(x, ...) {
    as_coda(unpacked(reticulate::py_get_attr(x, "draws")))
  })

  offered <- c(
    "jags.model", "adapt", "coda.samples", "jags.samples", "dic.samples", "list.samplers",
    "load.module", "unload.module", "likelier.data"
  )
  invisible(list2env(mget(offered), parent.env(environment())))
})
