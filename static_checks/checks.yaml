# evco's static checks, as a clang-tidy 22 configuration. docs/static-checks.md describes them.
#
# Each query is a clang-query script. A `let` definition is private to one check, and its name
# cannot contain an underscore. Matchers compare `forCallable` with the node bound as "function" so
# that they do not enter or leave a lambda body.
Checks: '-*,custom-evco-*'
WarningsAsErrors: 'custom-evco-*'
HeaderFilterRegex: '.*'

CustomChecks:
  # GCC 16 moves each co_await, and each temporary in the same full-expression, to the start of that
  # full-expression. The first three checks cover the three observable results.
  - Name: evco-conditional-await
    Query: |
      let await expr(anyOf(coawaitExpr(), dependentCoawaitExpr(), coyieldExpr()),
                     forCallable(equalsBoundNode("function"))).bind("await")
      let operand expr(eachOf(await, forEachDescendant(await)))

      match binaryOperator(hasAnyOperatorName("&&", "||"), forCallable(decl().bind("function")),
                           hasRHS(operand))
      match conditionalOperator(forCallable(decl().bind("function")),
                                eachOf(hasTrueExpression(operand), hasFalseExpression(operand)))
      match binaryConditionalOperator(forCallable(decl().bind("function")),
                                      hasFalseExpression(operand))
    Diagnostic:
      - BindName: await
        Level: Warning
        Message: >-
          GCC 16 can run this co_await even when '&&', '||' or '?:' skips the operand; use an if
          statement: 'if (!condition) break; auto value = co_await operation;'

  - Name: evco-conditional-temporary
    Query: |
      let inFunction stmt(forCallable(equalsBoundNode("function")))
      let await expr(anyOf(coawaitExpr(), coyieldExpr()), inFunction)
      let containsAwait expr(anyOf(await, hasDescendant(await)))
      # A temporary that is built only from literals is harmless to evaluate early.
      let nonLiteral expr(anyOf(declRefExpr(to(anyOf(varDecl(), bindingDecl()))), cxxThisExpr(),
                                 callExpr(unless(userDefinedLiteral()))))
      let temporary expr(anyOf(materializeTemporaryExpr(), cxxBindTemporaryExpr(hasParent(callExpr()))),
                         inFunction, hasDescendant(nonLiteral)).bind("temporary")
      let operand expr(hasDescendant(temporary), unless(containsAwait))
      let inAwaitingExpression expr(forCallable(functionDecl(hasBody(coroutineBodyStmt())).bind("function")),
                                      anyOf(containsAwait, hasAncestor(expr(inFunction, containsAwait))))
      # GCC compiles a '?:' that is a whole initializer correctly.
      let isInitializer hasAncestor(varDecl(hasInitializer(ignoringImplicit(equalsBoundNode("conditional")))))

      match binaryOperator(hasAnyOperatorName("&&", "||"), inAwaitingExpression, hasRHS(operand))
      match conditionalOperator(expr().bind("conditional"), inAwaitingExpression, unless(isInitializer),
                                eachOf(hasTrueExpression(operand), hasFalseExpression(operand)))
    Diagnostic:
      - BindName: temporary
        Level: Warning
        Message: >-
          in an expression with a co_await, GCC 16 evaluates this temporary even when '&&', '||' or
          '?:' skips the operand; give the co_await a statement of its own:
          'auto value = condition ? first : second; co_await operation(value);'

  - Name: evco-await-order
    Query: |
      let inFunction stmt(forCallable(equalsBoundNode("function")))
      let inCoroutine stmt(forCallable(functionDecl(hasBody(coroutineBodyStmt())).bind("function")))
      let await expr(anyOf(coawaitExpr(), coyieldExpr()), inFunction)
      let containsAwait expr(anyOf(await, hasDescendant(await)))
      let sideEffect expr(anyOf(await,
                                 unaryOperator(hasAnyOperatorName("++", "--")),
                                 binaryOperator(isAssignmentOperator()),
                                 callExpr(unless(callee(functionDecl(anyOf(isConstexpr(), cxxMethodDecl(isConst()))))))),
                           inFunction)
      let containsSideEffect expr(anyOf(sideEffect, hasDescendant(sideEffect)))
      let laterAwait expr(await, unless(equalsBoundNode("first")),
                          unless(hasAncestor(expr(equalsBoundNode("first"))))).bind("await")
      let laterOperand expr(eachOf(laterAwait, forEachDescendant(laterAwait)))
      # `has` binds the first child that matches, so a co_await outside that child follows it.
      let awaitsAfterSideEffect expr(has(containsSideEffect.bind("first")), forEach(laterOperand))

      match initListExpr(inCoroutine, awaitsAfterSideEffect)
      match cxxConstructExpr(isListInitialization(), inCoroutine, awaitsAfterSideEffect)
      match binaryOperator(hasOperatorName(","), inCoroutine, hasAncestor(callExpr(inFunction)),
                           hasLHS(containsSideEffect), hasRHS(laterOperand))
      match binaryOperation(hasAnyOperatorName("<<", ">>"), inCoroutine, hasLHS(containsAwait), hasRHS(laterOperand))
      match cxxMemberCallExpr(inCoroutine, on(callExpr(containsAwait)), hasAnyArgument(laterOperand))
    Diagnostic:
      - BindName: await
        Level: Warning
        Message: >-
          GCC 16 can run this co_await before the preceding element or operand completes, or after
          it throws; evaluate each into a variable first:
          'auto first = co_await a; auto second = co_await b; Pair pair{first, second};'

  - Name: evco-discarded-guard
    Query: |
      let guardType qualType(hasUnqualifiedDesugaredType(recordType(hasDeclaration(
          cxxRecordDecl(matchesName("^::evco::[^<]*(<.*>::)?[A-Za-z]*(Guard|Lease)$"))))))
      let wrappedGuardType qualType(hasUnqualifiedDesugaredType(recordType(hasDeclaration(
          classTemplateSpecializationDecl(hasAnyName("::std::optional", "::evco::Result"),
                                          hasTemplateArgument(0, refersToType(guardType)))))))
      let guard expr(anyOf(coawaitExpr(), callExpr(callee(functionDecl(unless(returns(hasCanonicalType(referenceType()))))))),
                     anyOf(hasType(guardType), hasType(wrappedGuardType))).bind("guard")
      let temporaryGuard expr(ignoringImplicit(ignoringParens(ignoringImplicit(guard))))
      let testedGuard expr(ignoringImplicit(cxxMemberCallExpr(
          callee(functionDecl(anyOf(cxxConversionDecl(), hasName("has_value")))), on(temporaryGuard))))

      match expr(temporaryGuard,
                 hasParent(stmt(unless(anyOf(expr(), declStmt(), returnStmt(), coreturnStmt(), coroutineBodyStmt())))))
      match ifStmt(hasCondition(testedGuard))
      match whileStmt(hasCondition(testedGuard))
    Diagnostic:
      - BindName: guard
        Level: Warning
        Message: >-
          the guard is destroyed at the end of this expression, which releases the lock; store it
          in a variable: 'auto guard = co_await mutex.lock();'

  - Name: evco-temporary-coroutine-lambda
    Query: |
      let inFunction stmt(forCallable(equalsBoundNode("function")))
      # With `this auto self`, the coroutine frame holds a copy of the closure.
      let copiesClosure cxxMethodDecl(isExplicitObjectMemberFunction(), hasParameter(0, unless(hasType(referenceType()))))
      let lambdaCall cxxOperatorCallExpr(
          hasOverloadedOperatorName("()"),
          hasArgument(0, ignoringImplicit(ignoringParens(ignoringImplicit(
              lambdaExpr(hasAnyCapture(lambdaCapture())).bind("lambda"))))),
          callee(functionDecl(hasBody(coroutineBodyStmt()), unless(copiesClosure))),
          forCallable(decl().bind("function")))
      let completesInStatement hasAncestor(expr(inFunction, anyOf(
          coawaitExpr(), dependentCoawaitExpr(), callExpr(callee(functionDecl(hasName("block_on")))))))
      let storingCall callExpr(inFunction, callee(functionDecl(hasAnyName(
          "spawn", "spawn_on", "operator=", "push_back", "push_front", "push", "insert",
          "emplace", "emplace_back", "emplace_front"))))
      # Any other function that receives the task is assumed to run it to completion.
      let isConsumed hasAncestor(callExpr(inFunction, unless(callee(functionDecl(
          anyOf(matchesName("^::evco::"), hasAnyName("::std::move", "::std::make_unique", "::std::make_shared")))))))

      match expr(lambdaCall, unless(completesInStatement), anyOf(hasAncestor(storingCall), unless(isConsumed)))
    Diagnostic:
      - BindName: lambda
        Level: Warning
        Message: >-
          the captures of this temporary lambda are destroyed at the end of the statement, before
          its coroutine completes; pass the lambda without calling it: 'spawn(lambda)' or
          'evco::make_task(lambda)'

  # One check for group children and detached tasks, which share the definition of a reference.
  - Name: evco-task-outlives-local
    Query: |
      # Whether a scope calls join() on the group after the spawn.
      let join cxxMemberCallExpr(callee(cxxMethodDecl(hasName("join"))), on(declRefExpr(to(equalsBoundNode("group")))))
      let containsJoin stmt(hasDescendant(join))
      let containsSpawn stmt(anyOf(equalsBoundNode("spawn"), hasDescendant(stmt(equalsBoundNode("spawn")))))
      let joiningScope stmt(containsJoin, has(stmt(anyOf(containsJoin, containsSpawn)).bind("first")),
                             anyOf(has(stmt(equalsBoundNode("first"), containsSpawn)),
                                   has(stmt(unless(equalsBoundNode("first")), containsJoin))))
      let outlivesJoin varDecl(anyOf(hasParent(declStmt(hasParent(joiningScope))),
                                      parmVarDecl(hasDeclContext(functionDecl(hasBody(has(joiningScope)))))))

      # A local object, or a part of one.
      let variable varDecl(hasAutomaticStorageDuration(), unless(isInitCapture()),
                           unless(hasType(hasCanonicalType(referenceType()))),
                           hasDeclContext(anyOf(equalsBoundNode("function"), equalsBoundNode("group_owner"))),
                           unless(outlivesJoin)).bind("local")
      let name declRefExpr(to(anyOf(variable, bindingDecl(forDecomposition(variable)))))
      let owner declRefExpr(name, hasType(hasUnqualifiedDesugaredType(anyOf(arrayType(), recordType(hasDeclaration(namedDecl(
          hasAnyName("::std::basic_string", "::std::vector", "::std::array", "::std::deque", "::std::map",
                     "::std::unordered_map", "::std::optional", "::std::unique_ptr"))))))))
      let local expr(ignoringParenImpCasts(anyOf(
          name,
          memberExpr(unless(isArrow()), hasObjectExpression(ignoringParenImpCasts(name)),
                     member(fieldDecl(unless(hasType(referenceType()))))),
          arraySubscriptExpr(hasBase(ignoringParenImpCasts(owner))),
          cxxOperatorCallExpr(hasAnyOverloadedOperatorName("[]", "*"), hasArgument(0, owner)))))

      # An expression whose value refers to a local.
      let viewType qualType(hasUnqualifiedDesugaredType(recordType(hasDeclaration(
          namedDecl(hasAnyName("::std::span", "::std::basic_string_view"))))))
      let pointer expr(anyOf(
          callExpr(callee(functionDecl(hasAnyName("::std::ref", "::std::cref", "::std::addressof"))), hasArgument(0, local)),
          unaryOperator(hasOperatorName("&"), hasUnaryOperand(local)),
          declRefExpr(name, hasType(hasCanonicalType(arrayType()))),
          cxxMemberCallExpr(on(owner), anyOf(hasType(viewType), callee(cxxMethodDecl(hasAnyName("data", "c_str", "get"))))),
          cxxConstructExpr(hasType(viewType), hasArgument(0, owner))))
      let pointerValue expr(anyOf(ignoringImplicit(pointer), ignoringImplicit(explicitCastExpr(hasSourceExpression(ignoringImplicit(pointer))))))
      # The initializer of a by-reference capture is the variable's name, with no conversion.
      let closure lambdaExpr(anyOf(has(name), hasAnyCapture(lambdaCapture(capturesVar(varDecl(isInitCapture(), anyOf(
          hasInitializer(pointerValue), allOf(hasType(referenceType()), hasInitializer(local)))))))))
      let reference expr(anyOf(pointerValue, ignoringImplicit(closure)))

      # A call whose coroutine frame refers to a local. A function with no visible body is assumed
      # to be a coroutine.
      let coroutine functionDecl(returns(hasUnqualifiedDesugaredType(recordType(hasDeclaration(namedDecl(hasName("::evco::Task")))))),
                                 unless(hasAnyBody(compoundStmt())))
      let statelessClosure expr(hasType(hasUnqualifiedDesugaredType(recordType(hasDeclaration(
          cxxRecordDecl(isLambda(), unless(has(fieldDecl()))))))))
      let task callExpr(callee(coroutine), anyOf(
          forEachArgumentWithParam(local, parmVarDecl(hasType(hasCanonicalType(referenceType())))),
          hasAnyArgument(reference),
          cxxMemberCallExpr(on(expr(local, unless(hasType(hasCanonicalType(pointerType())))))),
          cxxOperatorCallExpr(hasArgument(0, expr(local, unless(statelessClosure))))))
      let directWork expr(anyOf(reference, ignoringImplicit(task)))

      # The same through one variable, and through one combinator such as with_timeout.
      let workVariable declRefExpr(to(varDecl(hasInitializer(directWork))))
      let plainWork expr(anyOf(directWork, ignoringImplicit(workVariable), ignoringImplicit(
          callExpr(callee(functionDecl(hasName("::std::move"))), hasArgument(0, workVariable)))))
      let combinator functionDecl(matchesName("^::evco::(make_task|shield|as_result|run_on|first_success|when_[a-z]+|(try_)?with_[a-z_]+)$"))
      let work expr(anyOf(plainWork, ignoringImplicit(callExpr(callee(combinator), hasAnyArgument(plainWork)))))

      # Whether nothing can await the JoinHandle before the function returns.
      let isStatement hasParent(stmt(unless(anyOf(expr(), declStmt()))))
      let isSpawn expr(ignoringImplicit(equalsBoundNode("spawn")))
      let handleUse declRefExpr(to(equalsBoundNode("handle")),
                                 unless(hasAncestor(memberExpr(member(hasAnyName("cancel", "done"))))))
      let isDetached expr(anyOf(
          isStatement,
          hasAncestor(expr(isStatement, anyOf(isSpawn, ignoringImplicit(explicitCastExpr(hasSourceExpression(isSpawn)))))),
          hasAncestor(varDecl(hasInitializer(isSpawn), decl().bind("handle"),
                              unless(hasDeclContext(hasDescendant(handleUse)))))))
      # ~Runtime waits for every task.
      let ownsRuntime hasDescendant(varDecl(hasType(hasUnqualifiedDesugaredType(recordType(hasDeclaration(
          cxxRecordDecl(isSameOrDerivedFrom("::evco::Runtime"))))))))

      match cxxMemberCallExpr(
          callee(cxxMethodDecl(hasAnyName("::evco::TaskGroup::spawn", "::evco::TaskGroup::spawn_on"))),
          on(declRefExpr(to(parmVarDecl(hasDeclContext(decl().bind("group_owner"))).bind("group")))),
          expr().bind("spawn"), forCallable(decl().bind("function")), hasAnyArgument(work.bind("child")))
      match callExpr(
          callee(functionDecl(hasAnyName("::evco::spawn", "::evco::Loop::spawn", "::evco::Runtime::spawn"))),
          expr().bind("spawn"), isDetached, forCallable(decl(unless(ownsRuntime)).bind("function")),
          hasAnyArgument(work.bind("detached")))
    Diagnostic:
      - BindName: child
        Level: Warning
        Message: >-
          this child refers to a local variable that is destroyed before the group waits for its
          children; pass the variable by value, declare it outside with_task_group, or end its
          scope with 'co_await group.join();'
      - BindName: detached
        Level: Warning
        Message: >-
          this detached task refers to a local variable that can be destroyed before the task
          completes; pass the variable by value or as a std::shared_ptr, or run the task with
          'group.spawn(work)' in a with_task_group that the variable outlives
      - BindName: local
        Level: Note
        Message: the local variable is declared here
