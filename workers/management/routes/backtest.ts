import { OpenAPIHono } from "@hono/zod-openapi";
import {
  type Backtest,
  BacktestPageSchema,
  BacktestQuerySchema,
  BacktestRequestSchema,
  SavedBacktestSchema,
  TrialRequestSchema,
  TrialSchema,
} from "../../../shared/protocol/backtest.ts";
import { ExceptionPlanSchema, ExceptionRequestSchema } from "../../../shared/protocol/exception.ts";
import { admin, ifStillAuthorized } from "../access.ts";
import { backtest, candidateOf, tryHook } from "../hooks/backtest.ts";
import { makeExceptions } from "../hooks/exceptions.ts";
import { json, ok, route } from "../route.ts";

export const backtestRoutes = new OpenAPIHono()
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/hooks/{id}/backtest",
      summary: "Run a rule or code hook over the stored events, and count what it would have done",
      request: { body: json(BacktestQuerySchema) },
      responses: ok(SavedBacktestSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const running = backtest(call, [candidateOf(call, { id: c.req.param("id") })], c.req.valid("json"));
      const { data, ...progress } = await ifStillAuthorized(c.req.raw, c.env, running);
      return c.json({ ...(data[0] as Backtest), ...progress });
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/backtest",
      summary: "Backtest several hooks at once, saved, changed or new",
      request: { body: json(BacktestRequestSchema) },
      responses: ok(BacktestPageSchema),
    }),
    async (c) => {
      const { call } = c.var;
      const { hooks, ...query } = c.req.valid("json");
      const candidates = hooks.map((draft, index) => candidateOf(call, draft, `hooks[${index}]`));
      return c.json(await ifStillAuthorized(c.req.raw, c.env, backtest(call, candidates, query)));
    },
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/try",
      summary: "Run a rule or code hook on one event, without saving it or leaving a trace",
      request: { body: json(TrialRequestSchema) },
      responses: ok(TrialSchema),
    }),
    async (c) => c.json(await ifStillAuthorized(c.req.raw, c.env, tryHook(c.var.call, c.req.valid("json")))),
  )
  .openapi(
    route(admin, {
      method: "post",
      path: "/v1/traces/{id}/exceptions",
      summary: "Add an exception to each rule that stopped an event",
      request: { body: json(ExceptionRequestSchema) },
      responses: ok(ExceptionPlanSchema),
    }),
    async (c) => {
      const making = makeExceptions(c.var.call, c.req.param("id"), c.req.valid("json"));
      return c.json(await ifStillAuthorized(c.req.raw, c.env, making));
    },
  );
